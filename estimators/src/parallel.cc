#include "parallel.h"

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <future>
#include <system_error>
#include <thread>
#include <vector>

namespace shiftcert::estimators {

void ParallelFor(int count, const EstimateOptions& options, std::string_view stage,
                 const std::function<void(int)>& task) {
  static const int cores = std::thread::hardware_concurrency();
  const int threads = std::min(count, options.threads > 0 ? options.threads : cores);
  std::atomic<int> next = 0;
  // Futures carry a worker's std::bad_alloc to the caller, and wait for it on every way out.
  std::vector<std::future<void>> workers;
  for (int worker = 1; worker < threads; ++worker) {
    try {
      workers.push_back(std::async(std::launch::async, [&] {
        for (int index = next++; index < count; index = next++) task(index);
      }));
    } catch (const std::system_error&) {
      break;  // Fewer threads give the same result.
    }
  }
  for (int index = next++; index < count; index = next++) {
    Report(options, stage, static_cast<double>(index) / count);
    task(index);
  }
  for (std::future<void>& worker : workers) worker.get();
  Report(options, stage, 1);
}

void ParallelRanges(int count, int grain, const EstimateOptions& options, std::string_view stage,
                    const std::function<void(int, int)>& task) {
  ParallelFor((int64_t{count} + grain - 1) / grain, options, stage, [&](int index) {
    task(index * grain, std::min<int64_t>(count, int64_t{index + 1} * grain));
  });
}

}  // namespace shiftcert::estimators
