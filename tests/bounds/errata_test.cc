#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "oracles.h"
#include "reference.h"
#include "shiftcert/bounds/cumulant.h"
#include "shiftcert/bounds/erm_excess.h"
#include "shiftcert/bounds/expected_gap.h"
#include "shiftcert/bounds/internal/false_as_printed.h"
#include "shiftcert/bounds/kl.h"
#include "shiftcert/bounds/misspecification.h"
#include "shiftcert/bounds/pac_bayes.h"
#include "shiftcert/bounds/rate_distortion.h"
#include "support/status.h"

// The printed forms beside the corrected ones, and problems on which only the latter hold.
namespace shiftcert::bounds {
namespace {

using test::BinomialRange;
using test::ExpectReference;
using test::Json;
using test::Must;
using Numbers = std::vector<double>;

Renyi2Setting SettingOf(const Json& in) {
  return {in["sigma2"], in["n"], in["renyi2_shift"], in["renyi2_info"]};
}

double CoinRenyi2(double p, double q) { return std::log1p((p - q) * (p - q) / (q * (1 - q))); }

// P(X > threshold) for X ~ Binomial(n, p); masses 20,000 further on are negligible.
double Above(double threshold, int64_t n, double p) {
  const int64_t first = static_cast<int64_t>(threshold) + 1;
  return BinomialRange(first, std::min(n, first + 20000), n, p);
}

// The printed (17) and (54) are the one-sided forms at half the delta.
TEST(Reference, Theorem8) {
  ExpectReference("thm8_radius", 4, [](const Json& in) {
    const double delta = in["delta"];
    return Json{{"printed", Must(Theorem8Radius(SettingOf(in), delta / 2, Sides::kOne))},
                {"holder_two_sided", Must(Theorem8Radius(SettingOf(in), delta, Sides::kTwo))},
                {"holder_one_sided", Must(Theorem8Radius(SettingOf(in), delta, Sides::kOne))}};
  });
  ExpectReference("thm8_tail", 2, [](const Json& in) {
    return Json{{"printed", 2 * Must(Theorem8Tail(SettingOf(in), in["eta"], Sides::kOne))},
                {"holder_two_sided", Must(Theorem8Tail(SettingOf(in), in["eta"], Sides::kTwo))}};
  });
  ExpectReference("thm8_best_orders", 4, [](const Json& in) {
    const auto line = [](double slope) -> RenyiCurve {
      return [=](double a) { return a * slope; };
    };
    const RenyiCurve shift =
        in.contains("shift_slope")
            ? line(in["shift_slope"])
            : Must(RenyiCurveOf(in["mu_train"].get<Numbers>(), in["mu_test"].get<Numbers>()));
    const auto radius = [&](double delta) {
      return Must(Theorem8BestOrders(in["sigma2"], in["n"], shift, line(in["info_slope"]), delta))
          .value;
    };
    const double delta = in["delta"];
    return Json{{"eq54", radius(delta / 2)}, {"holder_one_sided", radius(delta)}};
  });
}

TEST(Reference, Theorem9) {
  ExpectReference("thm9_excess", 4, [](const Json& in) {
    const Renyi2Setting setting = SettingOf(in);
    Renyi2Setting fixed = setting;
    fixed.renyi2_information = 0;
    const double delta = in["delta"];
    return Json{{"printed_eq19", Must(false_as_printed::Equation19(setting, delta))},
                {"printed_eq58", Must(false_as_printed::Equation58(setting, delta))},
                {"from_thm8", Must(Theorem8Radius(fixed, delta / 4, Sides::kOne)) +
                                  Must(Theorem8Radius(setting, delta / 4, Sides::kOne))},
                {"holder_half", Must(Theorem9Excess(setting, delta)).value},
                {"holder_best_split", Must(Theorem9ExcessBestSplit(setting, delta)).value}};
  });
}

double Equation22(const Json& in, const RowProfile& betas, bool printed) {
  const double delta = in["delta"];
  return Must(printed ? false_as_printed::Equation23(in["sigma2"], in["gamma"], betas, delta)
                      : Theorem10Equation22(in["sigma2"], in["gamma"], betas, delta / 2));
}

TEST(Reference, Theorem10) {
  ExpectReference("thm10_increment", 6, [](const Json& in) {
    const RowProfile betas = test::ProfileOf(in["beta_groups"]);
    const double half = in["delta"].get<double>() / 2;
    return Json{
        {"eq21", Must(Theorem10SureIncrement(in["sigma2"], in["gamma"], betas))},
        {"eq22_printed", Equation22(in, betas, true)},
        {"eq22_pinsker", Equation22(in, betas, false)},
        {"quantile_half", Must(Theorem10Increment(in["sigma2"], in["gamma"], betas, half)).value}};
  });
}

TEST(Reference, Remark2) {
  const auto wins = [](const Json& in, const RowProfile& betas, bool printed) {
    return Equation22(in, betas, printed) <
           Must(Theorem10SureIncrement(in["sigma2"], in["gamma"], betas));
  };
  ExpectReference("remark2_first_n", 3, [&](const Json& in) {
    const auto first = [&](bool printed) {
      int n = 1;
      while (n < 1e4 && !wins(in, {{n, in["c"].get<double>() / std::sqrt(n)}}, printed)) ++n;
      return n;
    };
    return Json{{"printed", first(true)}, {"pinsker", first(false)}};
  });
  ExpectReference("remark2_sum_beta", 3, [&](const Json& in) {
    const auto crossover = [&](bool printed) {
      const int n = in["n"];
      double sum = 0;
      for (int bit = 3; bit > -50; --bit) {
        const double next = sum + std::ldexp(1, bit);
        if (!wins(in, {{n, next / n}}, printed)) sum = next;
      }
      return sum;
    };
    return Json{{"printed", crossover(true)}, {"pinsker", crossover(false)}};
  });
}

TEST(Reference, Theorem6) {
  ExpectReference("lower_bounds", 4, [](const Json& in) {
    const CumulantBound cumulant = Must(SubGaussianCumulant(in["alpha2"]));
    return Json{{"cor2", Must(Corollary2Lower(in["alpha2"], in["D3_0"], in["r"], in["n"]))},
                {"thm6_eq42", Must(Theorem6Equation42(cumulant, in["D3_0"], in["r"], in["n"]))},
                {"per_letter", Must(Theorem6Lower(cumulant, in["D3_0"], in["r"], in["n"]))}};
  });
}

TEST(Counterexample, Equation2) {
  ExpectReference("counterexample_eq2", 1, [](const Json& in) {
    const double t = in["t"];
    const double probability = t < 1 ? 1 : 0;  // A random sign has absolute value 1.
    const double printed = std::exp(-t * t / (2 * in["sigma2"].get<double>()));
    EXPECT_GT(probability, printed);
    EXPECT_LE(probability, Must(Theorem8Tail({in["sigma2"], 1, 0, 0}, t, Sides::kTwo)));
    return Json{{"probability", probability}, {"printed_bound", printed}};
  });
}

TEST(Counterexample, Equation11) {
  ExpectReference("counterexample_eq11", 1, [](const Json& in) {
    const double r = in["r"];
    const Curve curve =
        Must(SolveD2({in["loss"], in["mu_test"], in["mu_train"]},
                     Numbers{r, r / in["n"].get<double>()}, {}, {.tolerance = 5e-13}));
    const double bound = Must(Corollary1Gap(in["sigma2"], 0, r, in["n"]));
    EXPECT_GT(curve[0].value - curve[0].gap, bound);
    EXPECT_LE(curve[1].value, bound);
    return Json{
        {"D2_r", curve[0].value}, {"printed_bound", bound}, {"D2_r_over_n", curve[1].value}};
  });
}

TEST(Counterexample, Equation55) {
  ExpectReference("counterexample_eq55", 2, [](const Json& in) {
    const int n = in["n"];
    const double risk = in["p_test"];
    const double delta = in["delta"];
    const Renyi2Setting setting{in["sigma2"], n, CoinRenyi2(in["p_train"], risk), 0};
    const double printed = Must(false_as_printed::Equation55(setting, delta));
    const double ours = Must(Theorem9Excess(setting, 2 * delta)).best_radius;
    const auto failure = [&](double radius) {
      return Above(n * (risk + radius), n, in["p_train"]);
    };
    EXPECT_GT(failure(printed), delta);
    EXPECT_LE(failure(ours), delta);
    return Json{{"printed_radius", printed},
                {"printed_failure", failure(printed)},
                {"holder_radius", ours},
                {"holder_failure", failure(ours)}};
  });
}

TEST(Counterexample, Theorem9) {
  ExpectReference("counterexample_thm9", 1, [](const Json& in) {
    const int64_t n = in["n"];
    const int64_t k = in["k"];
    const double log_rivals = in["log_rivals"];
    const double rival = in["rival_mean"];
    const Renyi2Setting setting{in["sigma2"], n, CoinRenyi2(in["best_train"], in["best_test"]),
                                log_rivals};
    // Some rival has at most k errors with probability at least 1 - exp(-rivals * mass).
    const long double log_mass =
        test::LogChoose(n, k) + k * std::log(rival) + (n - k) * std::log1p(-rival);
    double masses = 0;  // At most k, in units of the mass at k.
    double term = 1;
    for (int64_t j = k; term > 1e-15; --j) {
      masses += term;
      term *= j * (1 - rival) / ((n - j + 1) * rival);
    }
    const double failure =
        Above(k, n, in["best_train"]) * -std::expm1(-masses * std::exp(log_rivals + log_mass));
    const double excess = rival - in["best_test"].get<double>();
    const double printed = Must(false_as_printed::Equation19(setting, in["delta"]));
    const double ours = Must(Theorem9Excess(setting, in["delta"])).value;
    EXPECT_GT(failure, in["delta"].get<double>());
    EXPECT_GT(excess, printed);
    EXPECT_LE(excess, ours);
    return Json{{"printed_eq19", printed},
                {"holder_half", ours},
                {"excess_on_failure", excess},
                {"failure_at_least", failure}};
  });
}

TEST(Counterexample, Equation22) {
  ExpectReference("counterexample_eq22", 1, [](const Json& in) {
    const int n = in["n"];
    const double delta = in["delta"];
    const double sigma2 = std::pow(in["sigma"].get<double>(), 2);
    const double gamma = Must(BinaryKl(in["p_true"], in["p_model"]));
    int count = n / 2 + 2000;
    for (double tail = 0; (tail += test::BinomialMass(count, n, 0.5)) <= delta / 2;) --count;
    const double base = 1.0 * count / n - 0.5;
    const RowProfile betas = {{n, 1.0 / n}};
    const double printed = base + Must(false_as_printed::Equation23(sigma2, gamma, betas, delta));
    const double pinsker = base + Must(Theorem10Equation22(sigma2, gamma, betas, delta / 2));
    const double ours = base + Must(Theorem10Increment(sigma2, gamma, betas, delta / 2)).value;
    const auto failure = [&](double bound) { return Above(n * (0.5 + bound), n, in["p_true"]); };
    EXPECT_GT(failure(printed), delta);
    EXPECT_LE(failure(ours), delta);
    return Json{{"gamma", gamma},           {"epsilon_half_delta", base},
                {"printed_bound", printed}, {"printed_failure", failure(printed)},
                {"pinsker_bound", pinsker}, {"pinsker_failure", failure(pinsker)}};
  });
}

TEST(Counterexample, ShiftAddedInsidePacBayes) {
  ExpectReference("counterexample_additive_pac_bayes", 1, [](const Json& in) {
    const int n = in["n"];
    const double delta = in["delta"];
    const double risk = in["p_test"];
    const double gamma = Must(BinaryKl(in["p_train"], risk));
    double one_step = 0;
    double two_step = 0;
    for (int k = 0; k <= n; ++k) {
      const double mass = test::BinomialMass(k, n, in["p_train"].get<double>());
      const double loss = 1.0 * k / n;
      if (Must(PacBayesKl(loss, n * gamma, n, delta)) < risk) one_step += mass;
      if (Must(KlInverseUpper(Must(PacBayesKl(loss, 0, n, delta)), gamma)) < risk) two_step += mass;
    }
    EXPECT_GT(one_step, delta);
    EXPECT_LE(two_step, delta);
    return Json{{"one_step_failure", one_step}, {"two_step_failure", two_step}};
  });
}

}  // namespace
}  // namespace shiftcert::bounds
