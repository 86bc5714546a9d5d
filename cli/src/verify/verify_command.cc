#include "verify/verify_command.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <iostream>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "command.h"
#include "shiftcert/core/internal/checks.h"
#include "shiftcert/core/internal/status_macros.h"
#include "shiftcert/monitor/internal/recheck.h"
#include "shiftcert/report/internal/json_values.h"
#include "shiftcert/report/internal/statement.h"
#include "shiftcert/report/provenance.h"
#include "verify/record_files.h"

namespace shiftcert::cli {
namespace {

using internal::CertificateRecord;
using internal::RiskRecord;
using internal::WindowRecord;

constexpr size_t kMostListed = 100;

struct VerifyFlags {
  std::vector<std::string> files;
  std::vector<std::string> data;
  std::vector<std::string> models;
  std::optional<double> limit;
  double max_delta = 0.05;
  bool latest = false;
  bool certified = false;
  bool json = false;
};

// What the gate found for one record: an objection, or none.
struct Ruling {
  std::string place;
  std::string objection;
};

class Verifier {
 public:
  Verifier(const VerifyFlags& flags, std::vector<FileHash> hashes)
      : flags_(flags), hashes_(std::move(hashes)) {}

  void Add(const CheckedRecord& checked) {
    std::vector<const CertificateRecord*> certificates;
    const auto* window = std::get_if<WindowRecord>(&checked.record);
    if (window != nullptr) {
      ++windows_;
      for (const RiskRecord& part : window->parts) {
        for (const CertificateRecord* line : part.lines()) certificates.push_back(line);
      }
    } else {
      certificates.push_back(&std::get<CertificateRecord>(checked.record));
    }
    certificates_ += std::ssize(certificates);
    const std::string data = Unrecorded(FileRole::kData, certificates);
    if (!data.empty()) Fail(checked.place, data);
    // A bound on the algorithm is about no model.
    std::vector<const CertificateRecord*> of_models = certificates;
    std::erase_if(of_models, [](auto* line) { return line->claim.subject == Subject::kAlgorithm; });
    of_models_ += std::ssize(of_models);
    const std::string model = Unrecorded(FileRole::kModel, of_models);
    if (!model.empty() && !flags_.latest) Fail(checked.place, model);
    if (!checked.rechecked.ok()) return Fail(checked.place, checked.rechecked.message());
    const std::optional<int64_t> step =
        window != nullptr ? std::nullopt : certificates[0]->provenance.step;
    if (step > last_step_) {
      last_step_ = step;
      of_last_step_.clear();
      after_a_step_back_.clear();
    }
    if (flags_.limit && (window != nullptr || certificates[0]->GuaranteesRisk())) {
      const std::string why = window != nullptr ? Objection(*window) : Objection(*certificates[0]);
      Gate({checked.place, why.empty() && flags_.latest ? model : why}, step);
    }
  }

  Exit Finish() {
    for (const Ruling& ruling : of_last_step_) Enforce(ruling);
    if (last_without_step_) Enforce(*last_without_step_);
    for (const Ruling& ruling : after_a_step_back_) Enforce(ruling);
    if (any_step_ruled_on_ && of_last_step_.empty()) {
      Fail("--latest",
           absl::StrCat("nothing guarantees the risk at the last step, ", last_step_.value_or(0)));
    }
    if (flags_.limit && gated_ == 0 && !any_step_ruled_on_)
      Fail("--limit", "no valid record guarantees a risk");
    if (!flags_.data.empty() && certificates_ == 0) Fail("--data", "there is no certificate");
    if (!flags_.models.empty() && of_models_ == 0) Fail("--model", "no certificate is about one");
    if (flags_.json) {
      std::cout << internal::Dump({{"verified", failures_ == 0},
                                   {"certificates", certificates_},
                                   {"windows", windows_},
                                   {"held_to_limit", gated_},
                                   {"failures", failures_},
                                   {"messages", messages_}})
                << '\n';
    } else {
      for (const std::string& message : messages_) std::cout << message << '\n';
      std::cout << Summary() << '\n';
    }
    return failures_ == 0 ? Exit::kFine : Exit::kCheckFailed;
  }

 private:
  void Fail(std::string_view place, std::string_view why) {
    ++failures_;
    if (messages_.size() == kMostListed) return;
    messages_.push_back(absl::StrCat(place, ": ", Tamed(why, 1000)));
  }

  // Names the first file of this role that some line does not record, or nothing.
  std::string Unrecorded(FileRole role, std::span<const CertificateRecord* const> lines) const {
    for (const FileHash& hash : hashes_) {
      const auto same = [&](const FileHash& known) {
        return known.role == hash.role && known.sha256 == hash.sha256;
      };
      const auto records_it = [&](const CertificateRecord* line) {
        return std::ranges::any_of(line->provenance.files, same);
      };
      if (hash.role != role || std::ranges::all_of(lines, records_it)) continue;
      const auto has_role = [&](const CertificateRecord* line) {
        return std::ranges::count(line->provenance.files, role, &FileHash::role) > 0;
      };
      if (std::ranges::none_of(lines, has_role))
        return absl::StrCat("no ", Name(role), " hash was recorded, so ", hash.name,
                            " cannot be compared");
      return absl::StrCat("no recorded ", Name(role), " hash is that of ", hash.name, ", ",
                          hash.sha256);
    }
    return "";
  }

  // Why a guarantee does not pass the gate, or nothing.
  std::string Objection(const CertificateRecord& guarantee) const {
    if (guarantee.vacuous) return "the bound is vacuous";
    if (guarantee.bound > *flags_.limit) {
      return absl::StrCat("the bound ", internal::BoundText(guarantee.bound),
                          " is above the limit ", *flags_.limit);
    }
    // The shares of a delta need not add up to it exactly.
    if (guarantee.delta > flags_.max_delta * (1 + 1e-9)) {
      return absl::StrCat("the bound is wrong with a chance of ", guarantee.delta,
                          ", above --max-delta ", flags_.max_delta);
    }
    if (!flags_.certified || guarantee.grade == Grade::kCertified) return "";
    return absl::StrCat("the bound is ", Name(guarantee.grade), ", not certified");
  }

  std::string Objection(const WindowRecord& window) const {
    for (const RiskRecord& part : window.parts) {
      const std::string_view status = internal::StatusUnder(part, flags_.limit);
      const std::string why = status == "ok" ? Objection(*part.basis())
                                             : absl::StrCat("the status under the limit ",
                                                            *flags_.limit, " is ", status);
      if (why.empty()) continue;
      return &part == &window.parts.front() ? why : "segment '" + part.segment + "': " + why;
    }
    return "";
  }

  void Enforce(const Ruling& ruling) {
    ++gated_;
    if (!ruling.objection.empty()) Fail(ruling.place, ruling.objection);
  }

  // Under --latest, a ruling waits to see whether a later record replaces it.
  void Gate(Ruling ruling, std::optional<int64_t> step) {
    if (!flags_.latest) return Enforce(ruling);
    if (!step) {
      last_without_step_ = std::move(ruling);
      return;
    }
    any_step_ruled_on_ = true;
    (step == last_step_ ? of_last_step_ : after_a_step_back_).push_back(std::move(ruling));
  }

  std::string Summary() const {
    std::string text = absl::StrCat(failures_ == 0 ? "verified" : "FAILED", ": certificates ",
                                    certificates_, ", windows ", windows_);
    if (!hashes_.empty()) absl::StrAppend(&text, ", files compared ", hashes_.size());
    if (flags_.limit) absl::StrAppend(&text, ", held to the limit ", gated_);
    return absl::StrCat(text, ", failures ", failures_);
  }

  const VerifyFlags& flags_;
  std::vector<FileHash> hashes_;
  int64_t certificates_ = 0;
  int64_t of_models_ = 0;
  int64_t windows_ = 0;
  int64_t gated_ = 0;
  int64_t failures_ = 0;
  std::vector<std::string> messages_;
  std::optional<int64_t> last_step_;
  std::vector<Ruling> of_last_step_;
  std::vector<Ruling> after_a_step_back_;  // They may be those of a newer run.
  bool any_step_ruled_on_ = false;
  std::optional<Ruling> last_without_step_;
};

absl::StatusOr<Exit> Verify(const VerifyFlags& flags) {
  SHIFTCERT_RETURN_IF_ERROR(internal::Check("verify")
                                .Finite("--limit", flags.limit.value_or(0))
                                .Probability("--max-delta", flags.max_delta)
                                .status());
  SHIFTCERT_ASSIGN_OR_RETURN(std::vector<FileHash> hashes, HashFiles(flags.data, flags.models));
  Verifier verifier(flags, std::move(hashes));
  SHIFTCERT_RETURN_IF_ERROR(ForEachRecord(flags.files, [&](const CheckedRecord& checked) {
    verifier.Add(checked);
    return checked.rechecked.ok() ? CheckLimit(flags.limit, checked.record) : absl::OkStatus();
  }));
  return verifier.Finish();
}

}  // namespace

void AddVerifyCommand(CLI::App& app) {
  CLI::App& command =
      *app.add_subcommand("verify", "Recompute stored certificates, and hold them to a limit");
  const auto flags = std::make_shared<VerifyFlags>();
  command.add_option("files", flags->files, "Certificates or windows; - for standard input")
      ->required()
      ->type_name("FILE");
  CLI::Option* limit =
      command.add_option("--limit", flags->limit, "Fail unless the risk is shown to be within it");
  command
      .add_flag("--latest", flags->latest,
                "Hold only the last step, or the last window, to the limit and the model")
      ->needs(limit);
  command
      .add_option("--max-delta", flags->max_delta,
                  "A bound that is wrong with a greater chance does not meet the limit [0.05]")
      ->needs(limit);
  command.add_flag("--certified", flags->certified, "A conditional bound does not meet the limit")
      ->needs(limit);
  const auto add_files = [&](const char* flag, std::vector<std::string>& paths, const char* help) {
    command.add_option(flag, paths, help)->allow_extra_args(false)->type_name("FILE");
  };
  add_files("--data", flags->data,
            "Data whose hash every certificate must record; repeat the flag for more");
  add_files("--model", flags->models, "A model whose hash every certificate about one must record");
  command.add_flag("--json", flags->json, "Print JSON");
  OnRun(command, [flags] { return Verify(*flags); });
}

}  // namespace shiftcert::cli
