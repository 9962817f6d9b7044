#pragma once

#include <string>
#include <string_view>

namespace warpwise::support {

// As C++ spells it: "void ns::sum<int>(int*)". What nvcc adds to set one file's names apart is left out, since it
// changes from build to build. Otherwise a name that is not mangled stays as it is.
std::string demangled(std::string_view name);

// A demangled name without its result and parameters: "ns::sum<int>".
std::string without_signature(std::string_view name);

// Whether a shell pattern names this demangled function, with or without its signature, template arguments and scope.
bool matches_function(const std::string& pattern, const std::string& name);

}  // namespace warpwise::support
