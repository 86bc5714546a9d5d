#pragma once

#include <string_view>

namespace shiftcert::fuzz {

inline constexpr int kRoutes = 5;

// Loads a real checkpoint of a run, after `edits` have changed its fields. The archive around those
// is LibTorch's to parse, so it is left whole. False if the run refuses it.
bool LoadEditedRun(int route, std::string_view edits);

}  // namespace shiftcert::fuzz
