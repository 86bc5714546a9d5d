#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace shiftcert::cli {

// Turns the spellings of classes into numbers that are the same in every process: whole numbers
// stay, yes and true are 1, no and false are 0, and any other name is hashed.
class ClassNames {
 public:
  explicit ClassNames(std::string_view positive_class);

  // Nothing for a number that is not whole.
  static std::optional<double> NumberOf(std::string_view text);
  static bool IsName(double number);

  // Returns the class, or nothing after setting `rule` to what the text breaks. While `learning`,
  // it notes whether classes are numbers or names; afterwards the other sort is refused.
  std::optional<double> Read(std::string_view text, bool binary, bool learning,
                             std::string_view& rule);

  // The first spelling, in the reference, of each class that is not spelled as its number.
  const std::map<double, std::string>& spellings() const { return spellings_; }

 private:
  std::optional<double> Classify(std::string_view text, bool binary, bool learning,
                                 std::string_view& rule);

  std::map<double, std::string> spellings_;
  std::optional<double> positive_;
  std::optional<double> negative_;
  bool has_numbers_ = false;
  bool has_names_ = false;
};

}  // namespace shiftcert::cli
