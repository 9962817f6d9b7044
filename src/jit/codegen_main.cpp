// warpwise-codegen quick|good [FEATURE]: reads LLVM IR, and writes an object file for this processor, less FEATURE.
//
// LLVM runs in a process of its own. So a run that compiles nothing never loads it, it cannot clash with an LLVM in the
// user's program, and neither its memory use nor its crashes affect the program.
#include <llvm-c/Analysis.h>
#include <llvm-c/Core.h>
#include <llvm-c/IRReader.h>
#include <llvm-c/Support.h>
#include <llvm-c/Target.h>
#include <llvm-c/TargetMachine.h>
#include <llvm-c/Transforms/PassBuilder.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <string>

namespace {

// The IR is vector code already, in the forms that suit the processor. The usual passes would take most of the time,
// and turn its masks into forms that AVX2 handles badly.
constexpr const char* kPasses = "mem2reg,early-cse,simplifycfg,instsimplify,adce";

[[noreturn]] void fail(const char* message) {
  std::fprintf(stderr, "%s\n", message);
  std::_Exit(EXIT_FAILURE);
}

LLVMModuleRef read_module() {
  char* message = nullptr;
  LLVMMemoryBufferRef text = nullptr;
  LLVMModuleRef module = nullptr;
  LLVMContextRef context = LLVMContextCreate();
  if (LLVMCreateMemoryBufferWithSTDIN(&text, &message) != 0 ||
      LLVMParseIRInContext(context, text, &module, &message) != 0 ||
      LLVMVerifyModule(module, LLVMReturnStatusAction, &message) != 0) {
    fail(message);
  }
  return module;
}

LLVMTargetMachineRef host_machine(bool is_quick, const std::string& lacking) {
  LLVMInitializeNativeTarget();
  LLVMInitializeNativeAsmPrinter();
  char* message = nullptr;
  const char* triple = LLVMGetDefaultTargetTriple();
  LLVMTargetRef target = nullptr;
  if (LLVMGetTargetFromTriple(triple, &target, &message) != 0) fail(message);
  // The IR has its own vzeroupper. LLVM would put one where a function has just restored its caller's registers.
  // And it has gathers only where they are fast.
  const std::string features =
      LLVMGetHostCPUFeatures() + (lacking.empty() ? "" : ",-" + lacking) + ",-vzeroupper,+fast-gather";
  return LLVMCreateTargetMachine(target, triple, LLVMGetHostCPUName(), features.c_str(),
                                 is_quick ? LLVMCodeGenLevelNone : LLVMCodeGenLevelDefault, LLVMRelocPIC,
                                 LLVMCodeModelSmall);
}

}  // namespace

int main(int argc, char** argv) {
  // A second pass of scheduling costs a tenth of the time, and these processors reorder instructions themselves.
  // Strength reduction gives each test of an address a counter of its own, and so runs out of registers.
  // A choice that nvcc made without a branch is likely one that cannot be predicted.
  const std::array options{"warpwise-codegen", "-disable-post-ra", "-disable-lsr", "-x86-cmov-converter=false"};
  LLVMParseCommandLineOptions(options.size(), options.data(), "");
  LLVMModuleRef module = read_module();
  LLVMTargetMachineRef machine = host_machine(argc > 1 && std::string(argv[1]) == "quick", argc > 2 ? argv[2] : "");
  LLVMSetTarget(module, LLVMGetTargetMachineTriple(machine));
  LLVMSetModuleDataLayout(module, LLVMCreateTargetDataLayout(machine));
  if (LLVMErrorRef error = LLVMRunPasses(module, kPasses, machine, LLVMCreatePassBuilderOptions()))
    fail(LLVMGetErrorMessage(error));

  char* message = nullptr;
  LLVMMemoryBufferRef object = nullptr;
  if (LLVMTargetMachineEmitToMemoryBuffer(machine, module, LLVMObjectFile, &message, &object) != 0) fail(message);
  if (std::fwrite(LLVMGetBufferStart(object), LLVMGetBufferSize(object), 1, stdout) != 1 || std::fflush(stdout) != 0)
    fail("cannot write the object file");
  std::_Exit(EXIT_SUCCESS);  // Skip LLVM's destructors, which would only cost time.
}
