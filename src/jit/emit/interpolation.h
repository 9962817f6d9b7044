// The two steps of the special functions that need a form of their own for each kind of processor.
#pragma once

#include <utility>

#include "jit/emit/ir.h"

namespace warpwise::jit {

// It has 32 entries times a power of two.
using Column = std::span<const int32_t>;

// For a scalar or a vector. Every lane's row is within the columns.
std::pair<Term, Term> look_up(Ir& ir, Column left, Column right, const Term& rows);
// sfu::square() of each lane.
Term truncated_squares(Ir& ir, const Term& offsets);

}  // namespace warpwise::jit
