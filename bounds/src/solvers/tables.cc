#include "solvers/tables.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "check_law.h"
#include "count_tails.h"
#include "shiftcert/core/internal/status_macros.h"

namespace shiftcert::bounds {
namespace {

constexpr size_t kMaxHypotheses = 4096;
constexpr double kMaxEntries = 4e6;
constexpr double kLogRarest = -69.1;  // About ln 1e-30.

// Lists histograms by drawing each letter's count in turn, as a binomial share of what is left.
class Histograms {
 public:
  Histograms(const Source& one, int64_t rows) : one_(one), rows_(rows), left_(one.law) {
    for (Index z = left_.size() - 1; z-- > 0;) left_[z] += left_[z + 1];
    Extend(0, rows, 0, Vector::Zero(one.table.rows()));
  }

  Source source() const {
    return {Eigen::Map<const Matrix>(means_.data(), one_.table.rows(), std::ssize(masses_)),
            ToLaw(masses_)};
  }

 private:
  void Extend(Index letter, int64_t rows, double log_mass, const Vector& mean) {
    const bool last = letter + 1 == left_.size();
    for (int64_t k = last ? rows : 0; k <= rows; ++k) {
      const double log_next = log_mass + (last ? 0 : LogShare(letter, k, rows));
      if (log_next < kLogRarest) continue;
      const Vector next =
          mean + one_.table.col(letter) * (static_cast<double>(k) / static_cast<double>(rows_));
      if (k < rows) {
        Extend(letter + 1, rows - k, log_next, next);
      } else {
        means_.insert(means_.end(), next.begin(), next.end());
        masses_.push_back(std::exp(log_next));
      }
    }
  }

  // Works with the rarer side, whose probability has full relative accuracy.
  double LogShare(Index letter, int64_t k, int64_t rows) const {
    const double share = one_.law[letter] / left_[letter];
    return share <= 0.5 ? LogBinomialMass(k, rows, share)
                        : LogBinomialMass(rows - k, rows, left_[letter + 1] / left_[letter]);
  }

  const Source& one_;
  int64_t rows_;
  Vector left_;
  std::vector<double> means_;
  std::vector<double> masses_;
};

}  // namespace

void CheckTable(Check& check, std::string_view name, const LossTable& table) {
  const size_t letters = table.empty() ? 0 : table[0].size();
  const double entries = static_cast<double>(table.size()) * static_cast<double>(letters);
  check.That(table.size() <= kMaxHypotheses, name, "have at most 4096 hypotheses", table.size())
      .That(entries >= 1 && entries <= kMaxEntries, name, "have from 1 to 4 million entries",
            entries);
  for (size_t w = 0; w < table.size() && check.ok(); ++w) {
    const std::vector<double>& row = table[w];
    const auto bad = std::ranges::find_if(row, [](double x) { return !(std::abs(x) <= 1e100); });
    if (row.size() != letters) {
      check.That(false, absl::StrCat(name, "[", w, "]"),
                 absl::StrCat("have ", letters, " entries like the first row"), row.size());
    } else if (bad != row.end()) {
      check.That(false, absl::StrCat(name, "[", w, "][", bad - row.begin(), "]"),
                 "lie in [-1e100, 1e100]", *bad);
    }
  }
}

void CheckTableLike(Check& check, std::string_view name, const LossTable& table,
                    const LossTable& model) {
  CheckTable(check, name, table);
  if (check.ok() && (table.size() != model.size() || table[0].size() != model[0].size())) {
    check.That(false, absl::StrCat(name, " must be ", model.size(), " by ", model[0].size(),
                                   " like loss; got ", table.size(), " by ", table[0].size()));
  }
}

void CheckLawOf(Check& check, std::string_view name, std::span<const double> law, size_t size) {
  if (law.size() == size) {
    CheckLaw(check, name, law);
  } else {
    check.That(false, name, absl::StrCat("have ", size, " entries to match loss"), law.size());
  }
}

Matrix ToMatrix(const LossTable& table) {
  Matrix matrix(table.size(), table[0].size());
  for (Index w = 0; w < matrix.rows(); ++w) {
    matrix.row(w) = Eigen::Map<const Eigen::RowVectorXd>(table[w].data(), matrix.cols());
  }
  return matrix;
}

Vector ToLaw(std::span<const double> law) {
  const Eigen::Map<const Vector> weights(law.data(), std::ssize(law));
  return weights / weights.sum();
}

Source OneRow(const Matrix& table, const Vector& law) {
  const Index kept = (law.array() > 0).count();
  Source source{Matrix(table.rows(), kept), Vector(kept)};
  for (Index z = 0, column = 0; z < law.size(); ++z) {
    if (law[z] == 0) continue;
    source.table.col(column) = table.col(z);
    source.law[column++] = law[z];
  }
  return source;
}

absl::StatusOr<Source> ManyRows(std::string_view function, const Source& one, int64_t rows) {
  SHIFTCERT_RETURN_IF_ERROR(Check(function).AtLeast("rows", rows, 1).status());
  if (rows == 1 || one.law.size() == 1) return one;
  auto entries = static_cast<double>(one.table.rows());
  for (Index z = 1; z < one.law.size(); ++z) {
    entries *= 1 + static_cast<double>(rows) / static_cast<double>(z);
  }
  SHIFTCERT_RETURN_IF_ERROR(
      Check(function)
          .That(entries <= kMaxEntries, "hypotheses times histograms of the rows",
                "be at most 4 million (use fewer rows, or a per-row bound)", entries)
          .status());
  return Histograms(one, rows).source();
}

double RoundingAllowance(const Matrix& table, int64_t rows) {
  const double roundings = 4 * static_cast<double>(table.cols()) + (rows > 1 ? 512 : 32);
  return roundings * kEpsilon * table.cwiseAbs().maxCoeff();
}

}  // namespace shiftcert::bounds
