#define CLI11_COMPILE 1

#include <CLI/CLI.hpp>
#include <Eigen/Core>

#include "json.h"
