#include "report/report_command.h"

#include <filesystem>
#include <iostream>
#include <memory>
#include <optional>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "command.h"
#include "report/sections.h"
#include "shiftcert/core/internal/checks.h"
#include "shiftcert/core/internal/files.h"
#include "shiftcert/core/internal/status_macros.h"
#include "verify/record_files.h"

namespace shiftcert::cli {
namespace {

struct ReportFlags {
  std::vector<std::string> files;
  std::string output;
  std::string format;
  std::string title = "Risk report";
  std::optional<double> limit;
};

absl::Status CheckFlags(const ReportFlags& flags) {
  internal::Check check("report");
  check.Finite("--limit", flags.limit.value_or(0));
  for (const std::string& file : flags.files) {
    std::error_code absent;
    check.That(!std::filesystem::equivalent(file, flags.output, absent),
               "--output must not be one of the files that are read");
  }
  return check.status();
}

absl::StatusOr<Exit> Report(const ReportFlags& flags) {
  SHIFTCERT_RETURN_IF_ERROR(CheckFlags(flags));
  Digest digest{.limit = flags.limit, .limit_is_given = flags.limit.has_value()};
  std::string mismatch;
  SHIFTCERT_RETURN_IF_ERROR(ForEachRecord(flags.files, [&](CheckedRecord checked) {
    if (checked.rechecked.ok()) {
      SHIFTCERT_RETURN_IF_ERROR(CheckLimit(flags.limit, checked.record));
      return digest.Add(std::move(checked.record));
    }
    if (mismatch.empty())
      mismatch = checked.place + ": " + Tamed(checked.rechecked.message(), 1000);
    return absl::OkStatus();
  }));
  if (!mismatch.empty()) {
    std::cerr << "shiftcert: no report, as a record fails verification: " << mismatch << '\n';
    return Exit::kCheckFailed;
  }
  digest.Finish();

  const bool markdown =
      flags.format.empty() ? flags.output.ends_with(".md") : flags.format == "markdown";
  const std::string title = Tamed(flags.title, 200);
  const std::unique_ptr<Page> page = markdown ? MarkdownPage(title) : HtmlPage(title);
  SHIFTCERT_RETURN_IF_ERROR(WriteReport(digest, *page));
  if (flags.output.empty() || flags.output == "-") {
    std::cout << page->Finish();
  } else {
    SHIFTCERT_RETURN_IF_ERROR(internal::WriteFileAtomically(flags.output, page->Finish()));
  }
  return Exit::kFine;
}

}  // namespace

void AddReportCommand(CLI::App& app) {
  CLI::App& command = *app.add_subcommand("report", "Explain stored certificates on one page");
  const auto flags = std::make_shared<ReportFlags>();
  command.add_option("files", flags->files, "Certificates or windows; - for standard input")
      ->required()
      ->type_name("FILE");
  command.add_option("-o,--output", flags->output, "[standard output]")->type_name("FILE");
  command.add_option("--format", flags->format, "[markdown if the output ends in .md, else html]")
      ->check(CLI::IsMember({"html", "markdown"}));
  command.add_option("--limit", flags->limit, "The risk that would be too much [the windows' own]");
  command.add_option("--title", flags->title, "[Risk report]");
  OnRun(command, [flags] { return Report(*flags); });
}

}  // namespace shiftcert::cli
