#include "engine/isa/opcodes.h"

#include <algorithm>
#include <array>
#include <string>

#include "engine/fault.h"
#include "engine/isa/families.h"

namespace warpwise::engine::isa {
namespace {

// These names mean different operations for each family of types.
void bind_arithmetic(Binder& binder) {
  const Type type = binder.type();
  if (!ptx::is_float(type)) return bind_integer_arithmetic(binder);
  return type == Type::F32 || type == Type::F64 ? bind_float_arithmetic(binder) : bind_half_arithmetic(binder);
}

struct Opcode {
  std::string_view name;
  void (*bind)(Binder&);
};

constexpr auto kOpcodes = std::to_array<Opcode>({
    {"abs", bind_arithmetic},
    {"activemask", bind_activemask},
    {"add", bind_arithmetic},
    {"addc", bind_addc},
    {"alloca", bind_alloca},
    {"and", bind_and},
    {"applypriority", bind_hint},
    {"atom", bind_atom},
    {"bar", bind_bar},
    {"barrier", bind_bar},
    {"bfe", bind_bfe},
    {"bfi", bind_bfi},
    {"bfind", bind_bfind},
    {"bmsk", bind_bmsk},
    {"bra", bind_bra},
    {"brev", bind_brev},
    {"brkpt", bind_trap},
    {"brx", bind_brx},
    {"call", bind_call},
    {"clz", bind_clz},
    {"cnot", bind_cnot},
    {"copysign", bind_copysign},
    {"cos", bind_cos},
    {"cp", bind_cp},
    {"createpolicy", bind_createpolicy},
    {"cvt", bind_cvt},
    {"cvta", bind_cvta},
    {"discard", bind_hint},
    {"div", bind_arithmetic},
    {"dp2a", bind_dp2a},
    {"dp4a", bind_dp4a},
    {"elect", bind_elect},
    {"ex2", bind_ex2},
    {"exit", bind_exit},
    {"fence", bind_fence},
    {"fma", bind_arithmetic},
    {"fns", bind_fns},
    {"getctarank", bind_getctarank},
    {"griddepcontrol", bind_hint},
    {"isspacep", bind_isspacep},
    {"istypep", bind_istypep},
    {"ld", bind_ld},
    {"ldmatrix", bind_ldmatrix},
    {"ldu", bind_ld},
    {"lg2", bind_lg2},
    {"lop3", bind_lop3},
    {"mad", bind_arithmetic},
    {"mad24", bind_mad24},
    {"madc", bind_madc},
    {"mapa", bind_mapa},
    {"match", bind_match},
    {"max", bind_arithmetic},
    {"mbarrier", bind_mbarrier},
    {"membar", bind_fence},
    {"min", bind_arithmetic},
    {"mma", bind_mma},
    {"mov", bind_mov},
    {"movmatrix", bind_movmatrix},
    {"mul", bind_arithmetic},
    {"mul24", bind_mul24},
    {"nanosleep", bind_nanosleep},
    {"neg", bind_arithmetic},
    {"not", bind_not},
    {"or", bind_or},
    {"pmevent", bind_hint},
    {"popc", bind_popc},
    {"prefetch", bind_hint},
    {"prefetchu", bind_hint},
    {"prmt", bind_prmt},
    {"rcp", bind_rcp},
    {"red", bind_atom},
    {"redux", bind_redux},
    {"rem", bind_rem},
    {"ret", bind_ret},
    {"rsqrt", bind_rsqrt},
    {"sad", bind_sad},
    {"selp", bind_selp},
    {"set", bind_set},
    {"setmaxnreg", bind_setmaxnreg},
    {"setp", bind_setp},
    {"shf", bind_shf},
    {"shfl", bind_shfl},
    {"shl", bind_shl},
    {"shr", bind_shr},
    {"sin", bind_sin},
    {"slct", bind_slct},
    {"sqrt", bind_sqrt},
    {"st", bind_st},
    {"stackrestore", bind_stackrestore},
    {"stacksave", bind_stacksave},
    {"stmatrix", bind_stmatrix},
    {"sub", bind_arithmetic},
    {"subc", bind_subc},
    {"suld", bind_surface_access},
    {"suq", bind_image_query},
    {"sured", bind_surface_access},
    {"sust", bind_surface_access},
    {"szext", bind_szext},
    {"tanh", bind_tanh},
    {"tensormap", bind_tensormap},
    {"testp", bind_testp},
    {"tex", bind_tex},
    {"tld4", bind_tld4},
    {"trap", bind_trap},
    {"txq", bind_image_query},
    {"vabsdiff", bind_scalar_video},
    {"vabsdiff2", bind_packed_video},
    {"vabsdiff4", bind_packed_video},
    {"vadd", bind_scalar_video},
    {"vadd2", bind_packed_video},
    {"vadd4", bind_packed_video},
    {"vavrg2", bind_packed_video},
    {"vavrg4", bind_packed_video},
    {"vmad", bind_scalar_video},
    {"vmax", bind_scalar_video},
    {"vmax2", bind_packed_video},
    {"vmax4", bind_packed_video},
    {"vmin", bind_scalar_video},
    {"vmin2", bind_packed_video},
    {"vmin4", bind_packed_video},
    {"vote", bind_vote},
    {"vset", bind_scalar_video},
    {"vset2", bind_packed_video},
    {"vset4", bind_packed_video},
    {"vshl", bind_scalar_video},
    {"vshr", bind_scalar_video},
    {"vsub", bind_scalar_video},
    {"vsub2", bind_packed_video},
    {"vsub4", bind_packed_video},
    {"wgmma", bind_wgmma},
    {"wmma", bind_wmma},
    {"xor", bind_xor},
});
static_assert(std::ranges::adjacent_find(kOpcodes, std::greater_equal(), &Opcode::name) == kOpcodes.end(),
              "the names must be sorted and unique");

void stop(const Op& op, Warp&) { throw Fault(Fault::Kind::Unsupported, op.detail<std::string>()); }

Binder::Bound bind_with(void (*bind)(Binder&), const ptx::Instruction& instruction, Scope& scope, FlowGraph& graph) {
  try {
    Binder binder(instruction, scope, graph);
    if (bind == nullptr) binder.unsupported();
    bind(binder);
    return std::move(binder).finish();
  } catch (const Unsupported& lacking) {
    return {.steps = {{.handler = stop,
                       .detail = std::make_shared<std::string>(lacking.what()),
                       .site = {.instruction = &instruction}},
                      {.flow = Flow::Exit}}};
  }
}

// A function's entry and its end are bound as if a `ret` stood there, but belong to no instruction.
Binder::Bound bind_implied(void (*bind)(Binder&), Scope& scope, FlowGraph& graph) {
  const ptx::Instruction implied{.opcode = "ret", .spelling = "ret"};
  Binder::Bound bound = bind_with(bind, implied, scope, graph);
  for (Step& step : bound.steps) step.site.instruction = nullptr;
  return bound;
}

}  // namespace

Binder::Bound bind_instruction(const ptx::Instruction& instruction, Scope& scope, FlowGraph& graph) {
  const auto* row = std::ranges::lower_bound(kOpcodes, instruction.opcode, {}, &Opcode::name);
  const bool known = row != kOpcodes.end() && row->name == instruction.opcode;
  return bind_with(known ? row->bind : nullptr, instruction, scope, graph);
}

Binder::Bound bind_prologue(Scope& scope, FlowGraph& graph) {
  return bind_implied(bind_register_parameters, scope, graph);
}

Binder::Bound bind_epilogue(Scope& scope, FlowGraph& graph) { return bind_implied(bind_ret, scope, graph); }

}  // namespace warpwise::engine::isa
