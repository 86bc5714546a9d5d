#include <nlohmann/json.hpp>

#include "base.h"
