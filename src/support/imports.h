// Leads the calls that loaded code makes to the C library somewhere else.
#pragma once

#include <span>

namespace warpwise::support {

struct Replacement {
  const char* name;
  void* function;
};

// Where calls to a function of the C library go without a replacement.
void* find_import(const char* name);

// It reaches the calls that go through a procedure linkage table, in all code that is loaded by now.
void replace_imports(std::span<const Replacement> replacements);

// Grows whenever code is loaded.
unsigned long long count_of_loads();

}  // namespace warpwise::support
