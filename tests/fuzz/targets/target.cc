#include "target.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <iostream>
#include <sstream>

#include "bound/bound_command.h"
#include "report/report_command.h"
#include "verify/verify_command.h"

namespace shiftcert::fuzz {
namespace {

class Capture {
 public:
  explicit Capture(std::ostream& stream) : stream_(stream), before_(stream.rdbuf(&text_)) {}
  Capture(const Capture&) = delete;
  Capture& operator=(const Capture&) = delete;
  ~Capture() { stream_.rdbuf(before_); }

  std::string text() const { return text_.str(); }

 private:
  std::stringbuf text_;
  std::ostream& stream_;
  std::streambuf* before_;
};

}  // namespace

const test::ScratchFolder& Scratch() {
  static const test::ScratchFolder folder;
  return folder;
}

test::Outcome RunCommand(std::vector<std::string> arguments) {
  CLI::App app;
  const std::string name = arguments.front();
  (name == "bound"    ? cli::AddBoundCommand
   : name == "report" ? cli::AddReportCommand
                      : cli::AddVerifyCommand)(app);
  const Capture out(std::cout);
  const Capture err(std::cerr);
  int status = 0;
  try {
    std::ranges::reverse(arguments);  // As CLI11 wants them.
    app.parse(arguments);
  } catch (const CLI::RuntimeError& outcome) {
    status = outcome.get_exit_code();
  }
  Require(status != 2 || !err.text().empty(), "a refusal has a message");
  return {status, out.text(), err.text()};
}

}  // namespace shiftcert::fuzz
