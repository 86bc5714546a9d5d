#include "deployment/service.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>
#include <absl/time/clock.h>

#include <algorithm>
#include <cmath>
#include <iostream>
#include <utility>

#include "deployment/output.h"
#include "shiftcert/core/internal/status_macros.h"
#include "shiftcert/metrics/exporter.h"

namespace shiftcert::cli {
namespace {

using internal::Json;

constexpr size_t kKeptRequestKeys = 4096;
constexpr size_t kMaxKeyBytes = 128;
constexpr size_t kListedRefusals = 20;
constexpr double kMostSecondsAhead = 3600;
constexpr size_t kMaxRequestRows = 1'000'000;

double Now() { return absl::ToDoubleSeconds(absl::Now() - absl::UnixEpoch()); }

HttpResponse Reply(const Json& json, int status = 200) {
  return {status, internal::Dump(json) + "\n"};
}

}  // namespace

Service::Service(Job job, ServiceOptions options, DeploymentMonitor monitor)
    : options_(std::move(options)),
      prediction_files_(options_.prediction_files.begin(), options_.prediction_files.end()),
      label_files_(options_.label_files.begin(), options_.label_files.end()),
      job_(std::move(job)),
      monitor_(std::move(monitor)) {}

absl::StatusOr<std::unique_ptr<Service>> Service::Start(Job job, ServiceOptions options) {
  SHIFTCERT_ASSIGN_OR_RETURN(
      DeploymentMonitor monitor,
      DeploymentMonitor::Resume(options.state, AllRows(job.reference), job.options));
  job.reference.clear();
  auto service = std::make_unique<Service>(std::move(job), std::move(options), std::move(monitor));
  SHIFTCERT_RETURN_IF_ERROR(service->AdoptBookmark());
  // A state that exists needs no writing, so the service can start on a full disk.
  if (!std::filesystem::exists(service->options_.state)) {
    SHIFTCERT_RETURN_IF_ERROR(service->monitor_.Save(service->options_.state));
  }
  return service;
}

absl::Status Service::AdoptBookmark() {
  progress_ = {};
  if (monitor_.bookmark().empty()) return absl::OkStatus();
  try {
    const Json saved = Json::parse(monitor_.bookmark());
    for (const auto& [path, at] : saved.at("files").items()) {
      progress_.files[path] = {at.at(0), at.at(1), at.at(2)};
    }
    saved.at("request_keys").get_to(progress_.request_keys);
    saved.at("unreadable_lines").get_to(progress_.unreadable_lines);
    return absl::OkStatus();
  } catch (const Json::exception&) {
    return absl::InvalidArgumentError(options_.state + " holds another program's bookmark");
  }
}

absl::Status Service::Commit() {
  Json files = Json::object();
  for (const auto& [path, at] : progress_.files) files[path] = {at.offset, at.lines, at.checksum};
  absl::Status saved = monitor_.Save(
      options_.state, internal::Dump({{"files", files},
                                      {"request_keys", progress_.request_keys},
                                      {"unreadable_lines", progress_.unreadable_lines}}));
  NoteTrouble("state", saved);
  if (saved.ok()) return absl::OkStatus();
  auto earlier = DeploymentMonitor::Merge(std::vector<std::filesystem::path>{options_.state});
  const bool reloaded = earlier.ok();
  if (reloaded) monitor_ = *std::move(earlier);
  out_of_step_ = !reloaded || !AdoptBookmark().ok();
  return saved;
}

void Service::NoteTrouble(const std::string& source, const absl::Status& status) {
  if (status.ok()) {
    troubles_.erase(source);
  } else if (std::exchange(troubles_[source], status.message()) != status.message()) {
    std::cerr << "shiftcert: " << status.message() << '\n';
  }
}

absl::Status Service::Parse(Feed feed, const std::string& name, std::string bytes,
                            int64_t row_offset, std::vector<LogBatch>& batches) {
  Wanted wanted = job_.Columns(Use::kOptional);
  if (wanted.window == Use::kOptional) wanted.window = Use::kRequired;
  if (options_.arrival_time) wanted.time = Use::kIgnored;
  if (feed == Feed::kLabels) wanted = Wanted::Labels(Use::kOptional);
  if (feed == Feed::kPlaces)
    wanted = {.window = wanted.window, .time = wanted.time, .output = false};
  TableOptions reading = job_.format.table_options();
  reading.row_offset = row_offset;
  reading.max_bytes = options_.max_table_bytes;
  SHIFTCERT_ASSIGN_OR_RETURN(TableReader table,
                             TableReader::FromBytes(name, std::move(bytes), reading));
  // One wrong clock must not close the open windows.
  const double latest = Now() + kMostSecondsAhead;
  std::vector<LogBatch> parsed;
  size_t rows = 0;
  SHIFTCERT_RETURN_IF_ERROR(job_.format.Read(table, wanted, [&](LogBatch& log) {
    for (size_t i = 0; i < log.rows.size(); ++i) {
      if (log.rows[i].time > latest) {
        return log.At(i, absl::InvalidArgumentError("the time is over an hour in the future"));
      }
    }
    parsed.push_back(log);
    rows += log.rows.size();
    if (rows <= kMaxRequestRows) return absl::OkStatus();
    return absl::OutOfRangeError(name + " has more than the limit of a million rows");
  }));
  std::ranges::move(parsed, std::back_inserter(batches));
  return absl::OkStatus();
}

void Service::ChargeUnreadable(const std::string& name, std::string bytes) {
  std::vector<LogBatch> places;
  if (!Parse(Feed::kPlaces, name, std::move(bytes), 0, places).ok()) return monitor_.ObserveLost();
  for (const Prediction& place : AllRows(places)) monitor_.ObserveLost(place);
}

// Halves what cannot be read until the faulty lines stand alone.
void Service::ApplyLines(Feed feed, const std::string& name, const std::string& header,
                         std::string_view lines, int64_t lines_before) {
  if (lines.find_first_not_of(" \t\r\n") == std::string_view::npos) return;
  std::vector<LogBatch> batches;
  const absl::Status parsed =
      Parse(feed, name, absl::StrCat(header, lines), lines_before - !header.empty(), batches);
  if (parsed.ok()) {
    const Json result = Apply(feed, batches);
    for (const Json& refusal : result["refusals"]) {
      std::cerr << "shiftcert: refused " << refusal.get<std::string>() << '\n';
    }
    return;
  }
  size_t cut = lines.find('\n', lines.size() / 2) + 1;
  if (cut == lines.size()) cut = lines.substr(0, lines.size() - 1).rfind('\n') + 1;
  if (cut == 0) {
    ++progress_.unreadable_lines;
    if (feed == Feed::kPredictions) ChargeUnreadable(name, absl::StrCat(header, lines));
    std::cerr << "shiftcert: skipped line " << lines_before + 1 << ": " << parsed.message() << '\n';
    return;
  }
  const std::string_view first = lines.substr(0, cut);
  ApplyLines(feed, name, header, first, lines_before);
  ApplyLines(feed, name, header, lines.substr(cut), lines_before + std::ranges::count(first, '\n'));
}

Json Service::Apply(Feed feed, const std::vector<LogBatch>& batches) {
  int64_t accepted = 0;
  int64_t refused = 0;
  int64_t unrequested = 0;
  Json refusals = Json::array();
  Json drawn = Json::array();
  for (const LogBatch& log : batches) {
    const auto refuse = [&](size_t row, const absl::Status& why) {
      ++refused;
      if (refusals.size() < kListedRefusals) refusals.push_back(log.At(row, why).message());
    };
    if (feed == Feed::kPredictions) {
      const Observed outcome = monitor_.Observe(log.rows);
      accepted += std::ssize(log.rows) - std::ssize(outcome.refused);
      for (const size_t row : outcome.drawn) drawn.push_back(log.rows[row].id);
      for (const Observed::Refusal& refusal : outcome.refused) refuse(refusal.row, refusal.why);
      continue;
    }
    for (size_t i = 0; i < log.rows.size(); ++i) {
      const Prediction& row = log.rows[i];
      if (std::isnan(row.label)) continue;
      const absl::StatusOr<bool> used = monitor_.Label(row.id, row.label, row.window);
      if (!used.ok()) refuse(i, used.status());
      if (used.ok()) ++(*used ? accepted : unrequested);
    }
  }
  Json result{{"accepted", accepted}, {"refused", refused}, {"refusals", refusals}};
  if (feed == Feed::kPredictions) result["drawn"] = std::move(drawn);
  if (feed == Feed::kLabels) result["unrequested"] = unrequested;
  return result;
}

HttpResponse Service::Post(HttpRequest request) {
  const std::string key = absl::CHexEscape(request.idempotency_key);
  if (key.size() > kMaxKeyBytes) return HttpError(400, "Idempotency-Key is limited to 128 bytes");
  const std::string scoped_key = absl::StrCat(request.path, " ", key);
  if (std::ranges::count(progress_.request_keys, scoped_key) > 0) {
    return Reply({{"duplicate", true}});
  }
  Json result;
  if (request.path == "/v1/close") {
    result = {{"closed", monitor_.OpenWindowCount()}};
    monitor_.CloseWindows();
  } else if (request.path == "/v1/predictions" || request.path == "/v1/labels") {
    const Feed feed = request.path == "/v1/labels" ? Feed::kLabels : Feed::kPredictions;
    std::vector<LogBatch> batches;
    const absl::Status parsed = Parse(feed, "the body", std::move(request.body), 0, batches);
    if (!parsed.ok()) return HttpError(absl::IsOutOfRange(parsed) ? 413 : 400, parsed.message());
    result = Apply(feed, batches);
  } else {
    return HttpError(404, "POST to /v1/predictions, /v1/labels or /v1/close");
  }
  if (!key.empty()) progress_.request_keys.push_back(scoped_key);
  if (progress_.request_keys.size() > kKeptRequestKeys) progress_.request_keys.pop_front();
  if (Commit().ok()) return Reply(result);
  return HttpError(507, "the state could not be saved; send the request again later");
}

HttpResponse Service::Get(const std::string& path) {
  if (path == "/healthz") {
    // It needs no token, so it names no file.
    return Reply({{"healthy", troubles_.empty()}}, troubles_.empty() ? 200 : 503);
  }
  if (path == "/metrics") {
    Snapshot snapshot = monitor_.Metrics();
    snapshot.readings.push_back({"shiftcert_unreadable_lines_total",
                                 "Lines of followed files that were skipped.",
                                 {},
                                 static_cast<double>(progress_.unreadable_lines)});
    snapshot.readings.push_back({"shiftcert_serve_healthy",
                                 "0 while the state cannot be saved or a followed file read.",
                                 {},
                                 troubles_.empty() ? 1.0 : 0.0});
    return {200, RenderMetrics(snapshot), "text/plain; version=0.0.4; charset=utf-8"};
  }
  if (path == "/v1/certificate") {
    const auto latest = monitor_.Latest();
    if (!latest.ok()) return HttpError(500, latest.status().message());
    return *latest ? Reply(WindowJson(**latest, monitor_.options().limit))
                   : HttpError(404, "no window has settled yet");
  }
  HttpResponse lines{.content_type = "application/jsonl"};
  const auto add = [&](const Json& json) {
    absl::StrAppend(&lines.body, internal::Dump(json), "\n");
  };
  if (path == "/v1/audit") {
    for (const LabelRequest& request : monitor_.LabelRequests()) add(RequestJson(request));
    return lines;
  }
  if (path == "/v1/windows") {
    const absl::Status listed = monitor_.ForEachReport(
        [&](const WindowReport& report) { add(WindowJson(report, monitor_.options().limit)); });
    return listed.ok() ? lines : HttpError(500, listed.message());
  }
  return HttpError(404, "GET /metrics, /healthz, /v1/certificate, /v1/windows or /v1/audit");
}

HttpResponse Service::Answer(HttpRequest request) {
  const std::lock_guard lock(mutex_);
  if (out_of_step_) return HttpError(503, "the state can be neither saved nor read; restart");
  return request.method == "POST" ? Post(std::move(request)) : Get(request.path);
}

absl::StatusOr<FollowedFile::Lines> Service::Peek(FollowedFile& file) {
  const std::lock_guard lock(mutex_);
  return file.ReadFrom(progress_.files[absl::CHexEscape(file.path())]);
}

bool Service::Take(Feed feed, const FollowedFile& file,
                   const absl::StatusOr<FollowedFile::Lines>& lines) {
  const std::lock_guard lock(mutex_);
  if (out_of_step_) return false;
  std::vector<LogBatch> batches;
  // A header that lacks a column stops the file, where a bad line would only be skipped.
  const absl::Status readable = !lines.ok() || lines->header.empty()
                                    ? lines.status()
                                    : Parse(feed, file.path(), lines->header, 0, batches);
  NoteTrouble(file.path(), readable);
  if (!readable.ok()) return false;
  if (lines->torn && feed == Feed::kPredictions) {
    ++progress_.unreadable_lines;
    monitor_.ObserveLost();
    return Commit().ok();
  }
  if (lines->text.empty()) return lines->more;
  ApplyLines(feed, file.path(), lines->header, lines->text, lines->lines_before);
  progress_.files[absl::CHexEscape(file.path())] = lines->next;
  return Commit().ok() && lines->more;
}

bool Service::Poll() {
  // Labels are read first and used last, so that none is met before its row.
  std::vector<absl::StatusOr<FollowedFile::Lines>> labels;
  labels.reserve(label_files_.size());
  for (FollowedFile& file : label_files_) labels.push_back(Peek(file));
  bool more = false;
  for (FollowedFile& file : prediction_files_) more |= Take(Feed::kPredictions, file, Peek(file));
  if (more) return true;
  for (size_t i = 0; i < labels.size(); ++i)
    more |= Take(Feed::kLabels, label_files_[i], labels[i]);

  const std::lock_guard lock(mutex_);
  const int64_t open = monitor_.OpenWindowCount();
  if (options_.arrival_time) monitor_.AdvanceTo(Now());
  // Saving again is also how health returns once the disk has room.
  if (!out_of_step_ && (monitor_.OpenWindowCount() != open || troubles_.contains("state"))) {
    Commit().IgnoreError();
  }
  return more;
}

}  // namespace shiftcert::cli
