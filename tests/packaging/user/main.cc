#include <iostream>

#include "shiftcert/bounds/holdout.h"

int main() {
  const absl::StatusOr<double> risk = shiftcert::bounds::ClopperPearsonUpper(10, 100, 0.05);
  if (!risk.ok()) {
    std::cerr << risk.status() << '\n';
    return 1;
  }
  std::cout << "With 10 errors in 100 rows, the risk is at most " << *risk << '\n';
}
