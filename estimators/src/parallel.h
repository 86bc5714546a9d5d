#pragma once

#include <functional>
#include <string_view>

#include "shiftcert/estimators/estimate.h"

namespace shiftcert::estimators {

// Runs task(0) to task(count - 1) on the threads of `options`, in no fixed order: each task writes
// to a place of its own, and the caller combines those in order. Reports progress if `stage` has a
// name.
void ParallelFor(int count, const EstimateOptions& options, std::string_view stage,
                 const std::function<void(int)>& task);

// The same for consecutive ranges [begin, end) that cover `count` items.
void ParallelRanges(int count, int grain, const EstimateOptions& options, std::string_view stage,
                    const std::function<void(int begin, int end)>& task);

inline void Report(const EstimateOptions& options, std::string_view stage, double done) {
  if (options.progress && !stage.empty()) options.progress(stage, done);
}

}  // namespace shiftcert::estimators
