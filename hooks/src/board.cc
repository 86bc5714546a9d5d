#include "board.h"

#include <string>

namespace shiftcert::internal {
namespace {

Labels LabelsOf(const Claim& claim) {
  return {{"basis", claim.route}, {"population", std::string(Name(claim.population))}};
}

void AddProgress(const Progress& progress, Snapshot& snapshot) {
  const auto add = [&](const char* name, const char* help, double value, Labels labels = {}) {
    snapshot.readings.push_back({name, help, std::move(labels), value});
  };
  add("shiftcert_training_steps_total", "Optimizer steps seen.", progress.steps);
  add("shiftcert_training_non_finite_total", "Losses or gradients that were infinite or NaN.",
      progress.non_finite.defined() ? progress.non_finite.item<double>() : 0);
  if (progress.loss.defined()) {
    add("shiftcert_training_batch_loss", "Mean training loss of the last batch. This is no bound.",
        progress.loss.item<double>());
  }
  for (size_t group = 0; group < progress.learning_rates.size(); ++group) {
    add("shiftcert_training_learning_rate", "Learning rate of the last step.",
        progress.learning_rates[group], {{"group", std::to_string(group)}});
  }
  if (progress.information) {
    add("shiftcert_training_row_information_nats",
        "Mean information about a training row that the noise accountant has charged so far.",
        *progress.information);
  }
}

}  // namespace

void Board::Show(const Progress& progress) {
  const std::scoped_lock lock(mutex_);
  progress_ = progress;
}

void Board::Show(const Certificate& certificate) {
  const auto same_kind = [&](const Claim& claim) {
    return LabelsOf(claim) == LabelsOf(certificate.claim()) &&
           claim.target == certificate.claim().target;
  };
  const std::scoped_lock lock(mutex_);
  std::erase_if(pending_, same_kind);
  std::erase_if(issued_, [&](const Issued& old) { return same_kind(old.certificate.claim()); });
  issued_.push_back({certificate, progress_.steps});
}

void Board::Withdraw(const Claim& claim) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(issued_, [&](const Issued& old) {
    const bool withdrawn = old.certificate.claim().route == claim.route;
    if (withdrawn) pending_.push_back(old.certificate.claim());
    return withdrawn;
  });
}

Snapshot Board::Read() const {
  Snapshot snapshot;
  std::unique_lock lock(mutex_);
  for (const Claim& claim : pending_) snapshot.AddPending(claim, LabelsOf(claim));
  for (const auto& [certificate, step] : issued_) {
    const Labels labels = LabelsOf(certificate.claim());
    snapshot.Add(certificate, labels);
    snapshot.readings.push_back({"shiftcert_certificate_step",
                                 "The training step whose weights the certificate is about.",
                                 labels, static_cast<double>(step)});
  }
  const Progress progress = progress_;
  lock.unlock();
  AddProgress(progress, snapshot);
  return snapshot;
}

}  // namespace shiftcert::internal
