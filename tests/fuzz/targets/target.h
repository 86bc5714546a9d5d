#pragma once

#include <absl/status/statusor.h>
#include <absl/strings/str_cat.h>

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "support/files.h"
#include "support/process.h"

namespace shiftcert::fuzz {

struct Target {
  std::string_view name;
  // Feeds any bytes to a parser and says whether it took them. Throws if an invariant breaks.
  bool (*run)(std::string_view input);
  // Inputs that `run` takes.
  std::vector<std::string> (*seeds)();
};

Target Certificates();
Target HttpBodies();
Target MonitorState();
Target Tables();
Target TrainingFiles();

inline std::vector<Target> AllTargets() {
  return {Certificates(), HttpBodies(), MonitorState(), Tables(), TrainingFiles()};
}

template <class... Parts>
void Require(bool holds, const Parts&... invariant) {
  if (!holds) throw std::logic_error(absl::StrCat("broken invariant: ", invariant...));
}
inline void Sure(const absl::Status& status) { Require(status.ok(), status.ToString()); }
template <class T>
T Sure(absl::StatusOr<T> result) {
  Sure(result.status());
  return *std::move(result);
}

// Removes the first byte, which chooses among `ways`. A seed starts with Way(choice).
inline int TakeWay(std::string_view& input, int ways) {
  if (input.empty()) return 0;
  const auto byte = static_cast<uint8_t>(input.front());
  input.remove_prefix(1);
  return byte % ways;
}
inline std::string Way(int choice) { return {static_cast<char>(choice)}; }

// Lasts as long as the process.
const test::ScratchFolder& Scratch();

// Runs `shiftcert bound`, `report` or `verify` inside this process.
test::Outcome RunCommand(std::vector<std::string> arguments);

}  // namespace shiftcert::fuzz
