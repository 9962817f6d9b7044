#pragma once

#include <vector>

#include "api/driver/entry.h"

namespace warpwise::api {

// A pointer to each of a kernel's arguments, whichever way they were given: as such pointers, or packed in a buffer
// that `extra` names.
class KernelArguments {
 public:
  // In the current context. Throws an Error.
  KernelArguments(CUfunction function, void** arguments, void** extra);
  KernelArguments(const KernelArguments&) = delete;
  KernelArguments& operator=(const KernelArguments&) = delete;

  void** pointers() { return pointers_.data(); }

 private:
  std::vector<std::byte> packed_;
  std::vector<void*> pointers_;
};

}  // namespace warpwise::api
