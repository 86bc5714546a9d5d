#include <torch/csrc/autograd/generated/Functions.h>
#include <torch/torch.h>

#include "base.h"
