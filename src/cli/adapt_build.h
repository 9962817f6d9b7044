#pragma once

#include "cli/options.h"

// Rewrites the commands of somebody else's build, so that what it makes can run on the virtual GPU.
namespace warpwise::cli {

// With PTX and the shared runtime.
Words adapt_nvcc_arguments(const Words& arguments, int architecture);
// For a build under `check` or `profile`.
Words with_line_information(Words nvcc_arguments);

// With the shared runtime in place of the static one.
Words adapt_linker_arguments(Words arguments);

}  // namespace warpwise::cli
