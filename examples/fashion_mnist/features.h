#pragma once

#include "fashion_mnist/data.h"

namespace fashion_mnist {

inline constexpr int64_t kFeatures = 729;  // 9 channels on a 9 x 9 grid.

// Replaces each image by a unit vector of its edges' orientations and its brightness, pooled over
// small cells. Nothing in it is learned, so it tells a certificate nothing about other rows.
Rows WithFixedFeatures(const Rows& images);

}  // namespace fashion_mnist
