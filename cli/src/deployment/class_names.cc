#include "deployment/class_names.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>

#include <algorithm>
#include <cmath>

namespace shiftcert::cli {
namespace {

// Names take the whole numbers from here to twice this.
constexpr double kFirstName = 0x1p52;

}  // namespace

bool ClassNames::IsName(double number) { return number >= kFirstName; }

ClassNames::ClassNames(std::string_view positive_class)
    : positive_(positive_class.empty() ? std::nullopt : NumberOf(positive_class)) {}

std::optional<double> ClassNames::NumberOf(std::string_view text) {
  if (text.size() == 1 && absl::ascii_isdigit(text[0])) return text[0] - '0';
  std::string name = absl::AsciiStrToLower(text);
  if (name == "true" || name == "yes") return 1;
  if (name == "false" || name == "no") return 0;
  std::ranges::replace(name, ',', '.');
  if (double number = 0; absl::SimpleAtod(name, &number) && std::abs(number) < kFirstName) {
    return number == std::floor(number) ? std::optional(number) : std::nullopt;
  }
  uint64_t hash = 0xcbf29ce484222325;  // FNV-1a.
  for (const char c : name)
    hash = (hash ^ static_cast<uint8_t>(c == ' ' ? '_' : c)) * 0x100000001b3;
  return kFirstName + static_cast<double>((hash ^ hash >> 52) % (uint64_t{1} << 52));
}

std::optional<double> ClassNames::Read(std::string_view text, bool binary, bool learning,
                                       std::string_view& rule) {
  const std::optional<double> number = Classify(text, binary, learning, rule);
  if (!learning || !number || spellings_.contains(*number)) return number;
  if (double spelled = 0; !absl::SimpleAtod(std::string(text), &spelled) || spelled != *number) {
    spellings_.emplace(*number, text);
  }
  return number;
}

std::optional<double> ClassNames::Classify(std::string_view text, bool binary, bool learning,
                                           std::string_view& rule) {
  const auto breaks = [&](std::string_view broken) {
    rule = broken;
    return std::nullopt;
  };
  const std::optional<double> number = NumberOf(text);
  if (!number) return breaks("be a class; for regression pass --loss and --loss-ceiling");
  const bool is_bit = *number == 0 || *number == 1;
  if (positive_) {
    if (number == positive_) return 1;
    if (is_bit && IsName(*positive_)) return number;
    if (!negative_) negative_ = number;
    if (number == negative_) return 0;
    return breaks("be --positive-class or the one other class");
  }
  if (binary && !is_bit) {
    return breaks(
        "be 1 or 0, yes or no, or true or false. Name class 1 with --positive-class; with more "
        "classes, give a score_<class> column for each or --confidence-column");
  }
  bool& known_sort = IsName(*number) ? has_names_ : has_numbers_;
  known_sort = known_sort || learning;
  if (!known_sort && (has_names_ || has_numbers_)) {
    return breaks("spell classes as the reference does, or name class 1 with --positive-class");
  }
  return number;
}

}  // namespace shiftcert::cli
