#include <Eigen/Core>

#include "base.h"
