#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "shiftcert/bounds/rate_distortion.h"

namespace shiftcert::cli::bound {

// The fields of a JSON problem, by paths such as "auxiliary/0/loss". A field that is missing or has
// the wrong form reads as zero or empty, and the first such fault is kept in status().
class ProblemFile {
 public:
  static absl::StatusOr<ProblemFile> Read(const std::string& path);

  bool Has(const std::string& field) const;
  bool IsList(const std::string& field) const;
  size_t Length(const std::string& field);
  double Number(const std::string& field);
  int64_t Count(const std::string& field);
  std::vector<double> List(const std::string& field);
  bounds::LossTable Table(const std::string& field);

  const absl::Status& status() const { return status_; }

 private:
  ProblemFile(std::string path, nlohmann::json root)
      : path_(std::move(path)), root_(std::move(root)) {}

  const nlohmann::json* Find(const std::string& field) const;
  void Refuse(const std::string& field, const char* form);

  std::string path_;
  nlohmann::json root_;
  absl::Status status_;
};

}  // namespace shiftcert::cli::bound
