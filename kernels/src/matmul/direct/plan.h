// Which division of a product is the fastest.
#pragma once

#include "matmul/direct/division.h"

namespace warpwise::kernels::direct {

struct Plan {
  Division division;
  double microseconds;
};

struct BestPlans {
  Plan any, unsliced;
};

BestPlans best_plans(const ProductShape& shape);

}  // namespace warpwise::kernels::direct
