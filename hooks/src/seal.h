#pragma once

#include "saved_state.h"

// LibTorch does not check an archive's CRC, and one wrong bit could shrink a bound. So a run's
// saved fields get one more, which holds a checksum of all the others.
namespace shiftcert::internal {

SavedState::Fields Sealed(const SavedState::Fields& fields);
bool IsSealed(const SavedState::Fields& fields);

}  // namespace shiftcert::internal
