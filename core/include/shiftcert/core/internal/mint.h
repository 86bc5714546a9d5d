#pragma once

#include <string>
#include <utility>
#include <vector>

#include "shiftcert/core/evidence.h"

namespace shiftcert::internal {

// The only source of proved and confident quantities. Each use needs a proof note in docs/proofs.
struct Mint {
  template <class Q>
  static Q From(typename Q::Value value, Basis basis) {
    return Q(std::move(value), std::move(basis));
  }

  template <class Q>
  static Q Proved(typename Q::Value value, std::string method,
                  std::vector<Assumption> assumptions = {}) {
    return Q(std::move(value), {Evidence::kProved, std::move(method), 0, std::move(assumptions)});
  }
};

}  // namespace shiftcert::internal
