// Modules of PTX that grow.
#include <fmt/core.h>

#include <array>
#include <string>
#include <vector>

#include "common/device.h"
#include "scale/shapes.h"

namespace warpwise::tools {
namespace {

// The text once for each number below `count`, with that for {0} and the next for {1}.
std::string repeated(int count, std::string_view text) {
  std::string all;
  for (int i = 0; i < count; ++i) all += fmt::format(fmt::runtime(text), i, i + 1) + '\n';
  return all;
}

// The body finds the thread's own word at %at, and leaves a result for it in %x.
void launch(std::string_view body, std::string_view declarations = "") {
  constexpr unsigned kThreads = 32;
  const std::string ptx = fmt::format(R"({}.file 1 "scale.cu"
{}
.entry run(.param .u64 memory) {{
.reg .pred %p; .reg .b32 %x, %t; .reg .b64 %at;
ld.param.u64 %at, [memory]; mov.u32 %t, %tid.x; mad.wide.u32 %at, %t, 8, %at; ld.global.u32 %x, [%at];
{}
st.global.u32 [%at], %x; ret; }})",
                                      kModuleHeader, declarations, body);
  std::vector<uint64_t> memory(kThreads);
  Device().run({.ptx = ptx, .block = kThreads}, memory);
}

void instructions(int size) { launch(repeated(size, "mad.lo.u32 %x, %x, {1}, %t;")); }

void source_lines(int size) {
  launch(repeated(size, ".loc 1 {1} 1\nld.global.u32 %x, [%at]; add.u32 %x, %x, %t; st.global.u32 [%at], %x;"));
}

void vector_loads(int size) {
  launch(fmt::format(".reg .b32 %a<{0}>, %b<{0}>;\n", size) +
         repeated(size, "ld.global.v2.u32 {{%a{0}, %b{0}}}, [%at]; mad.lo.u32 %x, %x, %a{0}, %b{0};"));
}

void live_registers(int size) {
  launch(fmt::format(".reg .b32 %r<{}>;\n", size) + repeated(size, "xor.b32 %r{0}, %x, {0};") +
         repeated(size, "mad.lo.u32 %x, %x, 3, %r{0};"));
}

void branches(int size) {
  launch(
      fmt::format(".reg .b32 %r<{}>;\n", size) +
      repeated(size, "xor.b32 %r{0}, %x, {0}; setp.lt.u32 %p, %r{0}, %t; @%p bra L{0}; add.u32 %x, %x, %r{0}; L{0}:"));
}

void loops(int size) { launch(repeated(size, "L{0}: add.u32 %x, %x, 1; setp.lt.u32 %p, %x, {1}; @%p bra L{0};")); }

void barriers(int size) { launch(repeated(size, "mad.lo.u32 %x, %x, 3, %t; bar.sync 0;")); }

void called_functions(int size) {
  launch(repeated(size, "call (%x), f{0}, (%x);"),
         repeated(size, ".func (.reg .b32 %y) f{0}(.reg .b32 %x) {{ add.u32 %y, %x, {0}; ret; }}"));
}

void variables(int size) {
  launch(repeated(size, "ld.global.u32 %t, [v{0}]; add.u32 %x, %x, %t;"), repeated(size, ".global .u32 v{0} = {0};"));
}

void initial_values(int size) {
  launch("ld.global.u32 %x, [table];", ".global .u32 table[] = {" + repeated(size, "{0},") + "0};");
}

// `profile` waits for ptxas, whose own time grows much faster with branches, loops and calls. So those are small.
constexpr auto kShapes = std::to_array<Shape>({
    {"instructions", 3000, instructions},
    {"source lines", 1000, source_lines},
    {"vector loads", 1000, vector_loads},
    {"live registers", 1000, live_registers},
    {"branches", 200, branches},
    {"loops", 30, loops},
    {"barriers", 1000, barriers},
    {"called functions", 50, called_functions},
    {"variables", 1000, variables},
    {"initial values", 100'000, initial_values},
});

}  // namespace

std::span<const Shape> code_shapes() { return kShapes; }

}  // namespace warpwise::tools
