#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "shiftcert/core/row_profile.h"
#include "shiftcert/report/internal/json_values.h"

// Each subcommand of `shiftcert bound` is one row of a table.
namespace shiftcert::cli::bound {

using internal::Json;
using internal::JsonNumber;

struct Input {
  enum Kind { kNumber, kCount, kList, kProfile, kText };

  const char* name;  // Without the dashes.
  Kind kind;
  const char* help;
  const char* fallback = nullptr;  // Null if it is required; empty if it may be left out.
};

// The inputs of one call. Asking for one that was not parsed is a fault of the table.
class Arguments {
 public:
  absl::Status Parse(const Input& input, const std::string& text);

  bool Has(const std::string& name) const { return texts_.contains(name); }
  const std::string& Text(const std::string& name) const { return texts_.at(name); }
  double Number(const std::string& name) const { return Profile(name).front().value; }
  int64_t Count(const std::string& name) const { return static_cast<int64_t>(Number(name)); }
  std::vector<double> List(const std::string& name) const;
  const RowProfile& Profile(const std::string& name) const { return numbers_.at(name); }

 private:
  std::map<std::string, std::string> texts_;
  std::map<std::string, RowProfile> numbers_;
};

using Answer = absl::StatusOr<Json>;

struct Calculator {
  const char* name;
  const char* meaning;  // What `value` is, and in which sense it holds.
  std::vector<Input> inputs;
  Answer (*compute)(const Arguments&);
};

using Calculators = std::vector<Calculator>;

Calculators TheoremCalculators();
Calculators SolverCalculators();
Calculators RiskCalculators();
Calculators PlanningCalculators();

Answer Value(const absl::StatusOr<double>& value);

inline constexpr Input kSigma2{
    "sigma2", Input::kNumber,
    "The loss's sub-Gaussian constant in deployment: 0.25 for a loss in [0, 1]"};
inline constexpr Input kRows{"n", Input::kCount, "The number of independent rows"};
inline constexpr Input kGamma{"gamma", Input::kNumber,
                              "An upper bound on KL(train || deploy), in that order; may be inf"};
inline constexpr Input kDelta{"delta", Input::kNumber, "The chance that the bound may fail",
                              "0.05"};
inline constexpr Input kInformation{
    "information", Input::kNumber,
    "An upper bound on I(W;S), between the output and the whole training set"};
inline constexpr Input kRowInformation{
    "information", Input::kProfile,
    "Upper bounds on I(W;Z_i), one for each row; 500x0.01 stands for 500 equal ones"};
inline constexpr Input kMisspecification{
    "gamma", Input::kNumber, "An upper bound on KL(true law || nearest law of the model class)"};
inline constexpr Input kClassSigma2{
    "sigma2", Input::kNumber,
    "The loss's sub-Gaussian constant under every law of the model class"};

}  // namespace shiftcert::cli::bound
