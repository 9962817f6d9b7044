#pragma once

#include <string>
#include <string_view>

#include "runtime/library.h"

namespace warpwise::runtime {

// Gathers PTX units into one image that a Library can be made from; their names are resolved when that is loaded.
// Errors are thrown as Library throws them.
class Linker {
 public:
  // What a Library takes, or a host object or archive that holds fatbins.
  void add(std::string_view input, AssemblerOptions options);
  const std::string& image() const;

 private:
  std::string image_;
};

}  // namespace warpwise::runtime
