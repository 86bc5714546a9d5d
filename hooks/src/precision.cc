#include "precision.h"

#include <ATen/autocast_mode.h>

namespace shiftcert::internal {

bool ProductsAreCoarse(at::Device device) {
  return device.is_cpu() &&
         at::globalContext().float32MatmulPrecision() != at::Float32MatmulPrecision::HIGHEST;
}

void ForgetCastWeights() { at::autocast::clear_cache(); }

}  // namespace shiftcert::internal
