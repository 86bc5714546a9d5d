// libFuzzer's entry points. Usage: fuzzer --TARGET CORPUS [libFuzzer's flags], or --TARGET FILE.

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <limits>
#include <random>

#include "target.h"

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

namespace shiftcert::fuzz {
namespace {

Target chosen;
int64_t taken = 0;

// Changing bytes one by one seldom reaches the ends of a number's range, where the faults lie.
void PlantWord(std::string& input, size_t at, std::minstd_rand& random) {
  using Real = std::numeric_limits<double>;
  constexpr std::array kReals{Real::quiet_NaN(),
                              Real::infinity(),
                              Real::denorm_min(),
                              Real::max(),
                              1e-300,
                              1 - 0x1p-53,
                              1.0,
                              2.0,
                              -1.0,
                              -0.0};
  const uint64_t power = uint64_t{1} << (random() % 2 == 0 ? 63 : random() % 64);
  const std::array words{std::bit_cast<uint64_t>(kReals[random() % kReals.size()]), power,
                         power - 1, uint64_t{0} - random() % 3};
  input.replace(at, 8, reinterpret_cast<const char*>(&words[random() % words.size()]), 8);
}

void PlantNumeral(std::string& input, size_t at, std::minstd_rand& random) {
  constexpr std::array kNumerals{"0",
                                 "1",
                                 "-1",
                                 "2",
                                 "0.5",
                                 "-0.0",
                                 "5e-324",
                                 "1e-300",
                                 "1e308",
                                 "-1e308",
                                 "0.9999999999999999",
                                 "100000000000",
                                 "2147483648",
                                 "9007199254740992",
                                 "\"inf\"",
                                 "\"-inf\"",
                                 "null",
                                 "[]"};
  constexpr std::string_view kDigits = "0123456789.-e";
  at = input.find_first_of(kDigits.substr(0, 10), at);
  if (at == std::string::npos) return;
  const size_t start = input.find_last_not_of(kDigits, at) + 1;
  input.replace(start, input.find_first_not_of(kDigits, at) - start,
                kNumerals[random() % kNumerals.size()]);
}

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* count, char*** arguments) {
  for (const Target& target : AllTargets()) {
    if (*count > 2 && (*arguments)[1] == absl::StrCat("--", target.name)) chosen = target;
  }
  if (chosen.run == nullptr) {
    for (const Target& target : AllTargets()) std::cout << target.name << '\n';
    std::exit(*count == 1 ? 0 : 2);
  }
  const std::filesystem::path corpus = (*arguments)[2];
  if (!std::filesystem::is_directory(corpus)) return 0;
  int number = 0;
  for (const std::string& seed : chosen.seeds()) {
    std::ofstream(corpus / absl::StrCat("seed-", ++number), std::ios::binary) << seed;
  }
  std::atexit([] { std::cerr << "stat::inputs_taken: " << taken << '\n'; });
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  taken += chosen.run({reinterpret_cast<const char*>(data), size});
  return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size,
                                          unsigned seed) {
  std::minstd_rand random(seed);
  if (size < 12 || random() % 2 == 0) return LLVMFuzzerMutate(data, size, max_size);
  std::string input(data, data + size);
  const bool binary = std::count(data + 2, data + size, 0) * 10 > std::ssize(input);
  (binary ? PlantWord : PlantNumeral)(input, random() % (size - 7), random);
  return input.copy(reinterpret_cast<char*>(data), max_size);
}

}  // namespace shiftcert::fuzz
