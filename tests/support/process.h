#pragma once

#include <sys/types.h>

#include <csignal>
#include <string>
#include <string_view>
#include <vector>

#include "support/files.h"

namespace shiftcert::test {

struct Outcome {
  int status = 0;  // The exit status, or 128 plus the signal.
  std::string out;
  std::string err;
};

// A child process, killed at the end of the scope. No shell reads the command.
class Process {
 public:
  explicit Process(std::vector<std::string> command, std::string_view input = "");
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  Outcome Wait();
  Outcome Stop(int signal = SIGTERM);
  // What it has printed so far.
  std::string out() const { return Contents(folder_.Path("out")); }
  std::string err() const { return Contents(folder_.Path("err")); }

 private:
  ScratchFolder folder_;
  pid_t id_ = 0;
};

inline Outcome RunProgram(std::vector<std::string> command, std::string_view input = "") {
  return Process(std::move(command), input).Wait();
}

bool IsOnPath(std::string_view program);

}  // namespace shiftcert::test
