// A run's saved state, the code of compressed weights, IDX files and the solvers' problem files.

#include <array>
#include <nlohmann/json.hpp>

#include "fashion_mnist/data.h"
#include "run_state.h"
#include "shiftcert/monitor/internal/level_code.h"
#include "target.h"

namespace shiftcert::fuzz {
namespace {

using std::string_literals::operator""s;

enum { kRunState, kWeightCode, kIdx, kProblem, kWays };

constexpr std::array kSolvers{"rate-distortion", "thm5-finite", "thm11", "d1", "d3", "d4"};

// The input is read both as a word of the code and as levels to encode.
bool RunWeightCode(std::string_view input) {
  const int max_level = 1 + TakeWay(input, internal::kLargestLevel);
  const int count = TakeWay(input, 256);
  std::vector<int64_t> levels;
  for (const uint8_t byte : input) levels.push_back(byte % (2 * max_level + 1) - max_level);
  const std::string word = internal::EncodeLevels(levels, max_level);
  Require(Sure(internal::DecodeLevels(word, std::ssize(levels), max_level)) == levels,
          "levels come back as they were");
  Require(!internal::DecodeLevels(word + Way(count), std::ssize(levels), max_level).ok(),
          "no word is a prefix of another");
  return internal::DecodeLevels(input, count, max_level).ok();
}

// The first byte says where the labels' file ends and the images' begins.
bool RunIdx(std::string_view input) {
  const int label_bytes = TakeWay(input, 256);
  const std::string_view labels = input.substr(0, label_bytes);
  for (const std::string part : {"train", "t10k"}) {
    Scratch().Write(part + "-labels-idx1-ubyte", labels);
    Scratch().Write(part + "-images-idx3-ubyte", input.substr(labels.size()));
  }
  const absl::StatusOr<fashion_mnist::DataSet> data = fashion_mnist::Load(Scratch().Path());
  Require(!data.ok() || data->train.inputs.numel() == data->train.size() * 28 * 28,
          "each label has an image");
  return data.ok();
}

bool RunProblem(std::string_view input) {
  const char* solver = kSolvers[TakeWay(input, kSolvers.size())];
  const test::Outcome outcome = RunCommand({"bound", solver, "--json", "--max-steps", "2",
                                            "--problem", Scratch().Write("problem", input)});
  if (outcome.status != 0) return false;
  for (const nlohmann::json& value : nlohmann::json::parse(outcome.out).at("value").flatten()) {
    Require(value != "nan", "a bound is a number");
  }
  return true;
}

bool Run(std::string_view input) {
  const int way = TakeWay(input, kWays);
  if (way == kWeightCode) return RunWeightCode(input);
  if (way == kIdx) return RunIdx(input);
  if (way == kProblem) return RunProblem(input);
  const int route = TakeWay(input, kRoutes);
  return LoadEditedRun(route, input);
}

std::vector<std::string> Seeds() {
  const std::string labels = "\0\0\x08\x01\0\0\0\x01\x09"s;
  const std::string images = "\0\0\x08\x03\0\0\0\x01\0\0\0\x1c\0\0\0\x1c"s + std::string(784, 'x');
  std::vector<std::string> seeds{
      Way(kWeightCode) + Way(6) + Way(4) + internal::EncodeLevels({{0, -7, 7, 0}}, 7),
      Way(kIdx) + Way(labels.size()) + labels + images};
  for (int route = 0; route < kRoutes; ++route) {
    seeds.push_back(Way(kRunState) + Way(route));
    // This sets the count of steps to 2.
    seeds.push_back(seeds.back() + Way(route == 3 ? 4 : 3) + Way(3) + Way(0) + "\2\0\0\0\0\0\0\0"s);
  }
  for (int solver = 0; solver < std::ssize(kSolvers); ++solver) {
    seeds.push_back(Way(kProblem) + Way(solver) +
                    R"({"loss":[[0,1],[1,0]],"mu_test":[0.5,0.5],"mu_train":[0.25,0.75],"n":2,)"
                    R"("r":[0.1],"information":[0.1,"inf"],"marginals":[[0.5,0.5]],)"
                    R"("auxiliary":[{"loss":[[0,1],[1,0]]}]})");
  }
  return seeds;
}

}  // namespace

Target TrainingFiles() { return {"training_files", Run, Seeds}; }

}  // namespace shiftcert::fuzz
