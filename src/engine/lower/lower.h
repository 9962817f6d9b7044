#pragma once

#include <memory>

#include "engine/image.h"

namespace warpwise::engine {

// Turns a kernel's PTX, and that of every function it can call, into operations.
std::unique_ptr<const Kernel> lower_kernel(const Image& image, const Image::Symbol& entry, bool in_clusters);

}  // namespace warpwise::engine
