#pragma once

#include <optional>
#include <string>

namespace demo {

struct Settings {
  std::string data;
  std::string out = "build/demo";
  int port = 9464;
  int seed = 1;
};

// Returns the exit status instead, if the program is to stop here.
std::optional<int> Parse(int argc, char** argv, Settings& settings);

}  // namespace demo
