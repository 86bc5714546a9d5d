#include <torch/torch.h>

#include "test.h"
