#include "bound/bound_command.h"

#include <absl/strings/str_cat.h>

#include <array>
#include <iostream>
#include <memory>
#include <string>

#include "bound/calculator.h"
#include "command.h"
#include "shiftcert/core/internal/status_macros.h"

namespace shiftcert::cli {
namespace {

using bound::Calculator;
using bound::Input;

constexpr std::array kTypeNames = {"NUMBER", "COUNT", "LIST", "LIST", "TEXT"};

absl::StatusOr<Exit> Run(const Calculator& calculator, const CLI::App& command, bool json) {
  bound::Arguments arguments;
  for (const Input& input : calculator.inputs) {
    const CLI::Option& option = *command.get_option(absl::StrCat("--", input.name));
    if (option.count() > 0) {
      SHIFTCERT_RETURN_IF_ERROR(arguments.Parse(input, option.results().front()));
    } else if (*input.fallback != '\0') {
      SHIFTCERT_RETURN_IF_ERROR(arguments.Parse(input, input.fallback));
    }
  }
  SHIFTCERT_ASSIGN_OR_RETURN(internal::Json answer, calculator.compute(arguments));
  answer["meaning"] = calculator.meaning;
  if (json) {
    std::cout << internal::Dump(answer) << '\n';
    return Exit::kFine;
  }
  for (const auto& [name, value] : answer.items()) {
    std::cout << name << ": ";
    if (value.is_string()) {
      std::cout << value.get<std::string>() << '\n';
    } else {
      std::cout << (value.is_null() ? "none" : internal::Dump(value)) << '\n';
    }
  }
  return Exit::kFine;
}

void AddGroup(CLI::App& parent, const char* group, const bound::Calculators& calculators) {
  for (const Calculator& calculator : calculators) {
    CLI::App* command = parent.add_subcommand(calculator.name, calculator.meaning)->group(group);
    for (const Input& input : calculator.inputs) {
      CLI::Option* option = command->add_option(absl::StrCat("--", input.name))
                                ->description(input.help)
                                ->type_name(kTypeNames[input.kind])
                                ->required(input.fallback == nullptr);
      if (input.fallback != nullptr) option->default_str(input.fallback);
    }
    const auto json = std::make_shared<bool>();
    command->add_flag("--json", *json, "Print one JSON object");
    OnRun(*command, [calculator, command, json] { return Run(calculator, *command, *json); });
  }
}

}  // namespace

void AddBoundCommand(CLI::App& app) {
  CLI::App& parent =
      *app.add_subcommand("bound", "Compute a theorem's bound from numbers you give");
  parent.require_subcommand(1);
  parent.footer(
      "Information and divergence are in nats. A result is only as sound as its inputs: given "
      "estimates in place of upper bounds, it is an estimate. The gap is the risk in deployment "
      "minus the training loss.");
  AddGroup(parent, "Closed forms", bound::TheoremCalculators());
  AddGroup(parent, "Finite problems", bound::SolverCalculators());
  AddGroup(parent, "Risk bounds", bound::RiskCalculators());
  AddGroup(parent, "Planning", bound::PlanningCalculators());
}

}  // namespace shiftcert::cli
