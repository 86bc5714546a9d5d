#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <Eigen/Core>

#include "json.h"
