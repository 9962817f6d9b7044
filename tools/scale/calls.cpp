// Programs that keep more and more of the runtime's objects.
#include <cuda_runtime_api.h>

#include <array>
#include <string>
#include <vector>

#include "common/device.h"
#include "scale/shapes.h"

namespace warpwise::tools {
namespace {

constexpr size_t kBytes = 256;

void check(cudaError_t status) {
  if (status != cudaSuccess) throw DeviceError(cudaGetErrorName(status));
}

// Writes one word.
void launch(void* word, cudaStream_t stream = nullptr) {
  static const cudaKernel_t kernel = [] {
    const std::string ptx =
        std::string(kModuleHeader) +
        ".entry run(.param .u64 word) { .reg .b64 %at; ld.param.u64 %at, [word]; st.global.u32 [%at], 1; ret; }";
    cudaLibrary_t library = nullptr;
    cudaKernel_t entry = nullptr;
    check(cudaLibraryLoadData(&library, ptx.c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0));
    check(cudaLibraryGetKernel(&entry, library, "run"));
    return entry;
  }();
  std::array<void*, 1> arguments = {static_cast<void*>(&word)};
  check(cudaLaunchKernel(kernel, 1, 1, arguments.data(), 0, stream));
}

// Device memory with a word for each number below its size.
class Words {
 public:
  explicit Words(int size) { check(cudaMalloc(&start_, size * sizeof(int))); }
  Words(const Words&) = delete;
  Words& operator=(const Words&) = delete;
  ~Words() { cudaFree(start_); }

  void* at(int index) const { return static_cast<int*>(start_) + index; }

 private:
  void* start_ = nullptr;
};

// Frees every other one first, to leave the most holes.
template <auto Allocate, auto Free>
void allocations(int size) {
  std::vector<void*> all(size);
  for (void*& pointer : all) {
    check(Allocate(&pointer, kBytes));
    launch(pointer);
  }
  check(cudaDeviceSynchronize());
  for (const int first : {0, 1}) {
    for (int i = first; i < size; i += 2) check(Free(all[i]));
  }
}

cudaError_t allocate_in_pool(void** pointer, size_t bytes) { return cudaMallocAsync(pointer, bytes, nullptr); }
cudaError_t free_in_pool(void* pointer) { return cudaFreeAsync(pointer, nullptr); }

void queued_launches(int size) {
  const Words words(1);
  for (int i = 0; i < size; ++i) launch(words.at(0));
  check(cudaDeviceSynchronize());
}

void queued_fills(int size) {
  const Words words(size);
  for (int i = 0; i < size; ++i) check(cudaMemsetAsync(words.at(i), 0, sizeof(int)));
  check(cudaDeviceSynchronize());
}

void streams(int size) {
  const Words words(size);
  std::vector<cudaStream_t> all(size);
  for (int i = 0; i < size; ++i) {
    check(cudaStreamCreate(&all[i]));
    launch(words.at(i), all[i]);
  }
  check(cudaDeviceSynchronize());
  for (cudaStream_t stream : all) check(cudaStreamDestroy(stream));
}

void events(int size) {
  const Words words(1);
  std::vector<cudaEvent_t> all(size);
  for (cudaEvent_t& event : all) {
    check(cudaEventCreate(&event));
    launch(words.at(0));
    check(cudaEventRecord(event));
  }
  for (cudaEvent_t event : all) {
    check(cudaEventSynchronize(event));
    check(cudaEventDestroy(event));
  }
}

void run_graph(cudaGraph_t graph) {
  cudaGraphExec_t executable = nullptr;
  check(cudaGraphInstantiate(&executable, graph));
  check(cudaGraphLaunch(executable, nullptr));
  check(cudaDeviceSynchronize());
  check(cudaGraphExecDestroy(executable));
  check(cudaGraphDestroy(graph));
}

void captured_nodes(int size) {
  const Words words(1);
  cudaGraph_t graph = nullptr;
  check(cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeGlobal));
  for (int i = 0; i < size; ++i) launch(words.at(0), cudaStreamPerThread);
  check(cudaStreamEndCapture(cudaStreamPerThread, &graph));
  run_graph(graph);
}

void parallel_nodes(int size) {
  const Words words(size);
  cudaGraph_t graph = nullptr;
  check(cudaGraphCreate(&graph, 0));
  for (int i = 0; i < size; ++i) {
    const cudaMemsetParams fill{.dst = words.at(i), .elementSize = sizeof(int), .width = 1, .height = 1};
    cudaGraphNode_t node = nullptr;
    check(cudaGraphAddMemsetNode(&node, graph, nullptr, 0, &fill));
  }
  run_graph(graph);
}

constexpr auto kShapes = std::to_array<Shape>({
    {"allocations", 1000, allocations<cudaMalloc, cudaFree>},
    {"pinned allocations", 1000, allocations<cudaMallocHost, cudaFreeHost>},
    {"pool allocations", 1000, allocations<allocate_in_pool, free_in_pool>},
    {"queued launches", 3000, queued_launches},
    {"queued fills", 3000, queued_fills},
    {"streams", 500, streams},
    {"events", 2000, events},
    {"captured nodes", 2000, captured_nodes},
    {"parallel nodes", 1000, parallel_nodes},
});

}  // namespace

std::span<const Shape> call_shapes() { return kShapes; }

}  // namespace warpwise::tools
