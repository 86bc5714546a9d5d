#include "run_state.h"

#include <torch/torch.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>
#include <sstream>

#include "seal.h"
#include "shiftcert/hooks/compressed_run.h"
#include "shiftcert/hooks/convex_run.h"
#include "shiftcert/hooks/noisy_run.h"
#include "shiftcert/hooks/pac_bayes_run.h"
#include "target.h"

namespace shiftcert::fuzz {
namespace {

using torch::Tensor;
using Fields = internal::SavedState::Fields;

constexpr char kKey[] = "shiftcert";
constexpr int64_t kRows = 6;
constexpr double kDelta = 0.001;

// A run on a tiny problem. `advance` takes a step and certifies.
struct Training {
  explicit Training(int route, const std::vector<Tensor>& resumed_weights = {}) {
    for (const Tensor& weights : model->parameters()) weights.detach().fill_(0.125);
    Attach(route);
    for (size_t i = 0; i < resumed_weights.size(); ++i) {
      model->parameters()[i].detach().copy_(resumed_weights[i]);
    }
  }

  template <class Run, class Options>
  Run& Keep(const Options& options) {
    const auto kept = std::make_shared<Run>(Sure(Run::Attach(*model, optimizer, options)));
    run = kept;
    return *kept;
  }

  void Attach(int route) {
    constexpr Schedule kFixed = Schedule::kFixedBeforehand;
    const RowLosses errors = [this](const Tensor& rows) {
      return model(x.index_select(0, rows)).argmax(1).ne(y.index_select(0, rows));
    };
    if (route <= 1) {
      const Batches batches = route == 0 ? Batches::kPoisson : Batches::kGiven;
      auto& noisy = Keep<NoisyRun>(NoisyOptions{.rows = kRows,
                                                .batch_size = 3,
                                                .noise_multiplier = 4,
                                                .loss = kZeroOneLoss,
                                                .schedule = kFixed,
                                                .independent_initial_weights = true,
                                                .batches = batches,
                                                .seed = 1});
      advance = [this, &noisy, route] {
        if (route == 1) noisy.UseBatch(all).IgnoreError();
        noisy.Step(Losses(route == 0 ? noisy.NextBatch() : all)).IgnoreError();
        return noisy.Certify();
      };
    } else if (route == 2) {
      auto& convex = Keep<ConvexRun>(ConvexOptions{.rows = kRows,
                                                   .feature_norm = 1,
                                                   .weight_radius = 3,
                                                   .schedule = kFixed,
                                                   .independent_initial_weights = true});
      advance = [this, &convex]() -> absl::StatusOr<Certificate> {
        convex.Step(all, x, y).IgnoreError();
        const auto certificates =
            convex.Certify({{Misspecification::Declared(0.01, "a guess")}}, kDelta);
        if (!certificates.ok()) return certificates.status();
        return certificates->front();
      };
    } else if (route == 3) {
      auto& bayes = Keep<PacBayesRun>(PacBayesOptions{.rows = kRows,
                                                      .prior_deviation = 0.1,
                                                      .loss = kZeroOneLoss,
                                                      .independent_initial_weights = true,
                                                      .seed = 1});
      advance = [this, &bayes, errors] {
        bayes.Step(all, Losses(all).mean()).IgnoreError();
        return bayes.Certify(errors, kDelta, {.draws = 2, .rows_per_draw = 2});
      };
    } else {
      auto& coded = Keep<CompressedRun>(CompressedOptions{.rows = kRows,
                                                          .spacing = 0.25,
                                                          .loss = kZeroOneLoss,
                                                          .independent_initial_weights = true});
      advance = [this, &coded, errors] {
        if (coded.steps() == 0) {
          coded.Step(Losses(all).mean()).IgnoreError();
          coded.Encode().IgnoreError();
        }
        return coded.Certify(errors, kDelta);
      };
    }
  }

  Tensor Losses(const Tensor& rows) {
    return torch::cross_entropy_loss(model(x.index_select(0, rows)), y.index_select(0, rows), {},
                                     at::Reduction::None);
  }

  Fields Saved() const;
  absl::Status Load(const Fields& fields) const;

  Tensor all = torch::arange(kRows);
  Tensor x = torch::linspace(-0.5, 0.5, 2 * kRows).view({kRows, 2});
  Tensor y = all % 2;
  torch::nn::Linear model{2, 2};
  torch::optim::SGD optimizer{model->parameters(), 0.1};
  std::shared_ptr<TrainingRun> run;
  std::function<absl::StatusOr<Certificate>()> advance;
};

torch::serialize::InputArchive Reopened(torch::serialize::OutputArchive& written) {
  std::stringstream bytes;
  written.save_to(bytes);
  torch::serialize::InputArchive archive;
  archive.load_from(bytes);
  return archive;
}

Fields Training::Saved() const {
  torch::serialize::OutputArchive archive;
  Sure(run->Save(archive));
  c10::IValue value;
  Reopened(archive).read(kKey, value);
  return c10::impl::toTypedDict<std::string, Tensor>(value.toGenericDict());
}

absl::Status Training::Load(const Fields& fields) const {
  torch::serialize::OutputArchive written;
  written.write(kKey, c10::IValue(fields));
  torch::serialize::InputArchive archive = Reopened(written);
  return run->Load(archive);
}

struct Checkpoint {
  Fields trained;
  std::vector<Tensor> weights;
};

Checkpoint CheckpointOf(int route) {
  Training training(route);
  Sure(training.advance());
  return {training.Saved(), training.model->parameters()};
}

bool Same(const Fields& a, const Fields& b) {
  return a.size() == b.size() && std::all_of(a.begin(), a.end(), [&](const auto& field) {
           if (!b.contains(field.key())) return false;
           const Tensor ours = field.value().contiguous();
           const Tensor theirs = b.at(field.key()).contiguous();
           return ours.nbytes() == theirs.nbytes() &&
                  (ours.numel() == 0 ||
                   std::memcmp(ours.data_ptr(), theirs.data_ptr(), ours.nbytes()) == 0);
         });
}

// Takes a field, an action and a position, and then eight bytes.
void Edit(Fields& fields, std::string_view& edits) {
  const auto field = std::next(fields.begin(), TakeWay(edits, static_cast<int>(fields.size())));
  const int action = TakeWay(edits, 8);
  const int64_t position = TakeWay(edits, 256);
  const std::string_view bytes = edits.substr(0, 8);
  edits.remove_prefix(bytes.size());
  constexpr std::array kTypes{at::kBool, at::kByte, at::kLong, at::kHalf, at::kFloat, at::kDouble};
  Tensor value = field->value().clone();
  if (action == 0) {
    fields.erase(field);
    return;
  }
  if (action == 1) {
    value = value.to(kTypes[position % kTypes.size()]);
  } else if (action == 2) {
    value = position % 2 == 0 ? value.unsqueeze(0) : at::ones({position / 2}, value.options());
  } else if (value.numel() > 0 && value.scalar_type() != at::kBool) {
    const size_t start = position % value.numel() * value.element_size();
    bytes.copy(static_cast<char*>(value.data_ptr()) + start, value.nbytes() - start);
  }
  field->setValue(value);
}

}  // namespace

bool LoadEditedRun(int route, std::string_view edits) {
  static const std::array<Checkpoint, kRoutes> checkpoints{
      CheckpointOf(0), CheckpointOf(1), CheckpointOf(2), CheckpointOf(3), CheckpointOf(4)};
  const Checkpoint& checkpoint = checkpoints[route];
  Fields fields = checkpoint.trained.copy();
  for (int left = 4; left > 0 && !edits.empty(); --left) Edit(fields, edits);

  Training training(route, checkpoint.weights);
  // A wrong checksum would keep the fuzzer from all that lies behind it.
  if (!training.Load(internal::Sealed(fields)).ok()) {
    // A refusal leaves the run fresh, so the true checkpoint still loads as it should.
    Sure(training.Load(checkpoint.trained));
    Require(Same(training.Saved(), checkpoint.trained), "a refusal changes nothing");
    return false;
  }
  const Fields saved = training.Saved();
  const Training resumed(route, checkpoint.weights);
  Sure(resumed.Load(saved));
  Require(Same(resumed.Saved(), saved), "a run saves and loads the same");
  const absl::StatusOr<Certificate> certificate = training.advance();
  Require(!certificate.ok() || certificate->bound() >= 0, "a bound is not negative");
  for (const Reading& reading : training.run->metrics()().readings) {
    Require(reading.value >= 0 || !reading.name.ends_with("_total"), reading.name, " is a count");
  }
  return true;
}

}  // namespace shiftcert::fuzz
