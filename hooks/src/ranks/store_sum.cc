#include <ATen/ATen.h>
#include <absl/strings/str_cat.h>

#include <memory>

#include "shiftcert/hooks/ranks.h"

namespace shiftcert::internal {
namespace {

// A TCPStore refuses values of more than 8 MiB.
constexpr int64_t kBytesPerRound = int64_t{4} << 20;

class StoreSum {
 public:
  StoreSum(StoreCalls store, int rank, int count)
      : store_(std::move(store)), rank_(rank), count_(count) {}

  void Sum(const at::Tensor& tensor) {
    // Keeps apart the jobs on one store, as long as every rank has joined each of them.
    if (job_ == 0) job_ = store_.increment(absl::StrCat("shiftcert/", count_, "/jobs/", rank_));
    for (const at::Tensor& part : tensor.view(-1).split(kBytesPerRound / tensor.element_size())) {
      part.copy_(Round(part.cpu()));
    }
  }

 private:
  std::string Key(int64_t round, int rank) const {
    return absl::StrCat("shiftcert/", count_, "/", job_, "/", round, "/", rank);
  }

  // Every rank adds in the same order, and so gets the same bits.
  at::Tensor Round(const at::Tensor& own) {
    const int64_t round = rounds_++;
    // All ranks have written the last round, so all have read the one before it.
    if (round >= 2) store_.erase(Key(round - 2, rank_));
    const auto* first = static_cast<const uint8_t*>(own.data_ptr());
    store_.set(Key(round, rank_), std::vector<uint8_t>(first, first + own.nbytes()));
    at::Tensor sum = at::zeros_like(own);
    for (int rank = 0; rank < count_; ++rank) {
      if (rank == rank_) {
        sum += own;
        continue;
      }
      std::vector<uint8_t> bytes = store_.get(Key(round, rank));
      TORCH_CHECK(bytes.size() == own.nbytes(), "rank ", rank, " sent ", bytes.size(),
                  " bytes, not ", own.nbytes());
      sum += at::from_blob(bytes.data(), own.sizes(), own.options());
    }
    return sum;
  }

  StoreCalls store_;
  int rank_;
  int count_;
  int64_t job_ = 0;
  int64_t rounds_ = 0;
};

}  // namespace

SumOverRanks SumThroughStore(StoreCalls store, int rank, int count) {
  return [state = std::make_shared<StoreSum>(std::move(store), rank, count)](at::Tensor& tensor) {
    state->Sum(tensor);
  };
}

}  // namespace shiftcert::internal
