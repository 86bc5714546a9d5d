#pragma once

#include <ATen/Context.h>
#include <c10/core/impl/LocalDispatchKeySet.h>

// The caller may be inside an autocast region, which lowers the precision of products and caches a
// cast of each weight. Neither may reach a number that a proof relies on.
namespace shiftcert::internal {

// Keeps this thread's products in their operands' own precision.
class FullPrecision {
  c10::impl::ExcludeDispatchKeyGuard no_autocast_{c10::autocast_dispatch_keyset};
  at::NoTF32Guard no_tf32_;
};

// Whether a process-wide setting, which FullPrecision cannot undo, coarsens float32 products.
bool ProductsAreCoarse(at::Device device);

// Writing to a weight does not refresh its cached cast.
void ForgetCastWeights();

}  // namespace shiftcert::internal
