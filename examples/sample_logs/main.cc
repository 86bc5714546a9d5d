// Writes simulated logs of a two-class model into the current folder, to try the commands on.
//
//   reference.csv   labelled rows that the model never trained on
//   log.csv         twelve weeks of its predictions
//   truth.csv       the same with every label; it stands in for whoever labels your rows
//
// From week 5 the inputs grow harder, which the scores show. From week 9 the labels change too,
// which no score can show.

#include <absl/strings/str_format.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <iostream>
#include <random>
#include <string>

namespace {

struct Row {
  double score = 0;
  bool label = false;
};

// The standard library's distributions differ between its makers; its engines do not.
double Uniform(std::mt19937_64& random) { return std::ldexp(random() >> 11, -53); }

Row DrawRow(std::mt19937_64& random, int week) {
  const double ease = 5 - 0.25 * std::clamp(week - 4, 0, 4);
  const double doubt = 0.5 * std::pow(Uniform(random), ease);
  const double score = Uniform(random) < 0.5 ? doubt : 1 - doubt;
  const bool label = Uniform(random) < score;
  const bool flipped = Uniform(random) < 0.07 * (week - 8);
  return {score, label != flipped};
}

}  // namespace

int main() {  // NOLINT(bugprone-exception-escape)
  std::mt19937_64 random(1);
  std::ofstream reference("reference.csv");
  std::ofstream log("log.csv");
  std::ofstream truth("truth.csv");
  reference << "score,label\n";
  log << "id,window,score\n";
  truth << "id,window,score,label\n";
  for (int i = 0; i < 8000; ++i) {
    const Row row = DrawRow(random, 0);
    reference << absl::StrFormat("%.6f,%d\n", row.score, row.label);
  }
  for (int week = 1, id = 0; week <= 12; ++week) {
    for (int i = 0; i < 5000; ++i) {
      const Row row = DrawRow(random, week);
      const std::string fields = absl::StrFormat("r%d,week-%02d,%.6f", ++id, week, row.score);
      log << fields << '\n';
      truth << fields << ',' << row.label << '\n';
    }
  }
  if (!reference.flush() || !log.flush() || !truth.flush()) {
    std::cerr << "sample_logs: cannot write into the current folder\n";
    return 1;
  }
  std::cout << "wrote reference.csv, log.csv and truth.csv\n";
}
