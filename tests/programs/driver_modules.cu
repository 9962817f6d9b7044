// How the driver API loads and launches device code, and in which context its calls work.
#include <cuda.h>

#include <cstdio>
#include <initializer_list>
#include <string>

#include "driver_status.h"

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
#pragma nv_diag_suppress 1444, 1215

// *out = a * a + c. With the arguments below, that is zero unless the two are fused.
static const std::string kSquare = R"(.version 8.0
.target sm_75
.address_size 64
.visible .global .u32 word = 1;
.visible .entry square(.param .u64 out, .param .f32 a, .param .f32 c) {
  .reg .f32 %f<3>; .reg .b64 %a;
  ld.param.f32 %f0, [a]; ld.param.f32 %f1, [c]; mul.f32 %f2, %f0, %f0; add.f32 %f2, %f2, %f1;
  ld.param.u64 %a, [out]; st.f32 [%a], %f2; ret; }
.visible .entry padded(.param .u64 out, .param .u32 value) { ret; }
)";

static CUdeviceptr out;
static float a = 1 + 0x1p-13f, c = -(1 + 0x1p-12f);
static void* arguments[] = {&out, &a, &c};

static CUresult launch(CUfunction function, CUstream stream = nullptr) {
  return cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, stream, arguments, nullptr);
}

static CUfunction function_of(CUmodule module, const char* name = "square") {
  CUfunction function = nullptr;
  MUST(cuModuleGetFunction(&function, module, name));
  return function;
}

static CUmodule load(const void* image = kSquare.c_str()) {
  CUmodule module = nullptr;
  MUST(cuModuleLoadData(&module, image));
  return module;
}

static float result() {
  float value = -1;
  MUST(cuMemcpyDtoH(&value, out, sizeof value));
  return value;
}

static bool fuses(CUmodule module) {
  MUST(launch(function_of(module)));
  return result() != 0;
}

// The option goes to the link as a whole, or to its input.
static CUmodule link(CUjit_option key, void* value, bool on_input) {
  CUlinkState state;
  std::string text = kSquare;
  void* image;
  size_t size;
  MUST(cuLinkCreate(!on_input, &key, &value, &state));
  MUST(cuLinkAddData(state, CU_JIT_INPUT_PTX, text.data(), text.size() + 1, "unit", on_input, &key, &value));
  MUST(cuLinkComplete(state, &image, &size));
  const CUmodule module = load(image);
  MUST(cuLinkDestroy(state));
  return module;
}

static void try_option(CUjit_option key, size_t number) {
  void* value = reinterpret_cast<void*>(number);
  CUmodule module, from_library;
  CUlibrary library;
  MUST(cuModuleLoadDataEx(&module, kSquare.c_str(), 1, &key, &value));
  MUST(cuLibraryLoadData(&library, kSquare.c_str(), &key, &value, 1, nullptr, nullptr, 0));
  MUST(cuLibraryGetModule(&from_library, library));
  printf("option %d = %zu fuses:", key, number);
  for (const CUmodule each : {module, from_library, link(key, value, false), link(key, value, true)})
    printf(" %d", fuses(each));
  printf("\n");
}

// Sixty values are alive at once.
static int registers_with(size_t limit) {
  std::string text =
      kSquare + ".visible .entry hungry(.param .u64 p) { .reg .b32 %r<60>; .reg .b64 %a; ld.param.u64 %a, [p];";
  for (int i = 0; i < 60; ++i) text += "ld.volatile.u32 %r" + std::to_string(i) + ", [%a];";
  for (int i = 0; i < 60; ++i) text += "st.volatile.u32 [%a], %r" + std::to_string(i) + ";";
  text += "ret; }";
  CUjit_option key = CU_JIT_MAX_REGISTERS;
  void* value = reinterpret_cast<void*>(limit);
  CUmodule module;
  int registers = 0;
  MUST(cuModuleLoadDataEx(&module, text.c_str(), 1, &key, &value));
  MUST(cuFuncGetAttribute(&registers, CU_FUNC_ATTRIBUTE_NUM_REGS, function_of(module, "hungry")));
  return registers;
}

static void options() {
  try_option(CU_JIT_OPTIMIZATION_LEVEL, 0);
  try_option(CU_JIT_OPTIMIZATION_LEVEL, 1);
  try_option(CU_JIT_GENERATE_DEBUG_INFO, 1);
  printf("registers within the limit: %d %d\n", registers_with(32) <= 32, registers_with(128) <= 32);
  CUmodule module;
  CUlibrary library;
  CUjit_option unknown = static_cast<CUjit_option>(63);
  void* value = nullptr;
  SHOW(cuModuleLoadDataEx(&module, kSquare.c_str(), 1, &unknown, &value));
  SHOW(cuModuleGetGlobal(nullptr, nullptr, load(), "word"));
  MUST(cuLibraryLoadData(&library, kSquare.c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0));
  MUST(cuLibraryGetModule(&module, library));
  SHOW(cuModuleUnload(module));
}

static void packed_arguments() {
  const CUmodule module = load();
  CUdeviceptr buffer[3] = {out};
  for (const char* name : {"square", "padded"}) {
    for (size_t size : {8, 12, 16, 20}) {
      void* extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, buffer, CU_LAUNCH_PARAM_BUFFER_SIZE, &size, CU_LAUNCH_PARAM_END};
      show_status((name + (" from " + std::to_string(size))).c_str(),
                  cuLaunchKernel(function_of(module, name), 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, extra));
    }
  }
}

static void prepared_launches() {
  const CUfunction square = function_of(load());
  MUST(cuParamSetv(square, 0, &out, sizeof out));
  MUST(cuParamSetf(square, 8, 3));
  MUST(cuParamSeti(square, 12, 0x40000000));
  MUST(cuParamSetSize(square, 16));
  SHOW(cuParamSeti(square, 40000, 0));
  SHOW(cuFuncSetBlockShape(square, 64, 64, 1));
  SHOW(cuFuncSetBlockShape(square, 2, 1, 1));
  SHOW(cuFuncSetSharedSize(square, 1 << 20));
  SHOW(cuLaunchGrid(square, 0, 1));
  SHOW(cuLaunch(square));
  printf("%g\n", result());
}

// A stream, a module and a function bring their own context, whether another is current or none.
static void away_from_home(bool has_other) {
  CUcontext home, other;
  CUstream stream;
  CUdeviceptr word, block;
  int value;
  const CUmodule module = load();
  MUST(cuStreamCreate(&stream, 0));
  MUST(cuCtxPopCurrent(&home));
  if (has_other) MUST(cuCtxCreate(&other, nullptr, 0, 0));
  const CUfunction square = function_of(module);
  MUST(cuModuleGetGlobal(&word, nullptr, module, "word"));
  MUST(cuFuncSetAttribute(square, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 100));
  SHOW(launch(square));
  SHOW(launch(square, stream));
  MUST(cuMemAllocAsync(&block, 4, stream));
  MUST(cuMemsetD32Async(block, 5, 1, stream));
  MUST(cuMemcpyDtoDAsync(word, block, 4, stream));
  MUST(cuMemFreeAsync(block, stream));
  MUST(cuStreamSynchronize(stream));
  if (has_other) MUST(cuCtxDestroy(other));
  MUST(cuCtxPushCurrent(home));
  MUST(cuModuleGetGlobal(&word, nullptr, module, "word"));
  MUST(cuMemcpyDtoH(&value, word, 4));
  printf("word %d", value);
  MUST(cuFuncGetAttribute(&value, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, square));
  printf(", attribute %d\n", value);
}

// A module ends with its context. A library does not, and its kernels keep their attributes.
static void later_contexts() {
  CUcontext context;
  CUlibrary library;
  CUkernel kernel;
  CUfunction function;
  int value;
  MUST(cuCtxCreate(&context, nullptr, 0, 0));
  const CUmodule module = load();
  MUST(cuLibraryLoadData(&library, kSquare.c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0));
  MUST(cuLibraryGetKernel(&kernel, library, "square"));
  MUST(cuKernelSetAttribute(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 60000, kernel, 0));
  MUST(cuCtxDestroy(context));
  SHOW(cuModuleGetFunction(&function, module, "square"));
  MUST(cuCtxCreate(&context, nullptr, 0, 0));
  MUST(cuKernelGetFunction(&function, kernel));
  MUST(cuFuncGetAttribute(&value, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, function));
  printf("attribute %d\n", value);
}

int main() {
  CUcontext context;
  setvbuf(stdout, nullptr, _IOLBF, 0);
  MUST(cuInit(0));
  MUST(cuCtxCreate(&context, nullptr, 0, 0));
  MUST(cuMemAlloc(&out, 4));
  options();
  packed_arguments();
  prepared_launches();
  away_from_home(false);
  away_from_home(true);
  later_contexts();
}
