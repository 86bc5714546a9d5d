#include "validity/plain/scenarios.h"

int main(int argc, char** argv) {
  return shiftcert::validity::Main(argc, argv, shiftcert::validity::PlainScenarios);
}
