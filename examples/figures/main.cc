// Draws Figures 1 to 4 of the paper from their definitions.
//   ./run build figures && build/bin/figures FOLDER

#include <absl/status/statusor.h>
#include <absl/strings/str_cat.h>

#include <filesystem>
#include <fstream>
#include <iostream>
#include <system_error>

#include "chart.h"
#include "shiftcert/bounds/expected_gap.h"
#include "shiftcert/bounds/worst_case.h"

namespace {

namespace bounds = shiftcert::bounds;

constexpr int kPoints = 32;

struct Example {
  const char* name;
  bounds::LossTable loss;
  bounds::LossTable auxiliary;
};

Example Product() { return {"loss wz", {{0, 0}, {0, 1}}, {{0, -1}, {-1, 0}}}; }

// Hypotheses fill [0, 1], but the mean of ten bits, which minimises the squares, is on this grid.
Example Distance() {
  Example example{.name = "loss |w - z|"};
  for (int tenths = 0; tenths <= 10; ++tenths) {
    const double w = tenths / 10.0;
    example.loss.push_back({w, 1 - w});
    example.auxiliary.push_back({w * w, (1 - w) * (1 - w)});
  }
  return example;
}

// The largest bound found over all laws of the data, with no shift.
absl::StatusOr<double> Largest(const Example& example, double nats, int rows, bool auxiliary) {
  bounds::WorstCaseProblem problem{
      .loss = example.loss, .gamma = 0, .budget = nats / rows, .rows = rows};
  if (auxiliary) problem.auxiliary = {example.auxiliary};
  const absl::StatusOr<bounds::WorstCase> worst = bounds::WorstCaseD2(problem);
  if (!worst.ok()) return worst.status();
  return worst->searched;
}

absl::StatusOr<Chart> Figure(int number) {
  const Example example = number % 2 == 1 ? Product() : Distance();
  const bool auxiliary = number > 2;
  const int rows = auxiliary ? 10 : 1;
  Chart chart{.title = absl::StrCat("Figure ", number, ": ", example.name, ", n = ", rows)};
  chart.lines = {{auxiliary ? "Theorem 2, worst law found" : "Theorem 1"},
                 {auxiliary ? "Theorem 11, worst law found" : "Theorem 2, worst law found"}};
  for (int point = 0; point <= kPoints; ++point) {
    const double nats = 0.8 * rows * point * point / (kPoints * kPoints);
    const absl::StatusOr<double> looser = auxiliary ? Largest(example, nats, rows, false)
                                                    : bounds::Corollary1Gap(0.25, 0, nats, rows);
    const absl::StatusOr<double> tighter = Largest(example, nats, rows, auxiliary);
    if (!looser.ok()) return looser.status();
    if (!tighter.ok()) return tighter.status();
    chart.x.push_back(nats);
    chart.lines[0].values.push_back(*looser);
    chart.lines[1].values.push_back(*tighter);
  }
  return chart;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2 || argv[1][0] == '-') {
    std::cerr << "Usage: figures FOLDER\n";
    return 2;
  }
  const std::filesystem::path folder = argv[1];
  std::error_code ignored;  // Writing reports it.
  std::filesystem::create_directories(folder, ignored);
  for (int number = 1; number <= 4; ++number) {
    const absl::StatusOr<Chart> chart = Figure(number);
    if (!chart.ok()) {
      std::cerr << chart.status().message() << '\n';
      return 2;
    }
    const std::filesystem::path path = folder / absl::StrCat("figure", number, ".svg");
    if (!(std::ofstream(path) << ToSvg(*chart) << std::flush)) {
      std::cerr << "cannot write " << path << '\n';
      return 2;
    }
    std::cout << path.string() << '\n';
  }
}
