#pragma once

#include "jit/emit/ir.h"

namespace warpwise::jit {

// Loads 2 or 4 consecutive words at once for each lane, and gives a vector for each word.
std::vector<Term> load_transposed(Ir& ir, unsigned lanes, unsigned words,
                                  const std::function<Term(unsigned lane)>& place);

}  // namespace warpwise::jit
