#pragma once

#include <nlohmann/json.hpp>
#include <span>
#include <string>
#include <vector>

#include "validity/frame/traffic.h"

// Logs on disk, and what the `shiftcert` command says of them.
namespace shiftcert::validity {

inline constexpr char kLogHeader[] = "id,window,score,label\n";

// Two-class rows, as lines of CSV under kLogHeader.
std::string LogLines(std::span<const Prediction> rows, std::string_view window, bool labelled);

// Runs the command, which must succeed, and returns the JSON Lines that it prints.
std::vector<nlohmann::json> Shiftcert(std::vector<std::string> arguments);

// As Score, for a printed window.
void ScorePrinted(Trial& trial, const nlohmann::json& window, double risk);

}  // namespace shiftcert::validity
