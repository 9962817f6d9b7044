// The attributes of launches and kernels, and what becomes of them in a graph and in the occupancy.
#include <array>
#include <vector>

#include "status.h"

__device__ unsigned seen;

__device__ void note_cluster_size() {
  unsigned size;
  asm("mov.u32 %0, %%cluster_nctarank;" : "=r"(size));
  atomicExch(&seen, size);
}
__global__ void any_cluster() { note_cluster_size(); }
__global__ void __cluster_dims__(2, 1, 1) in_pairs() { note_cluster_size(); }
__global__ void with_shared(int* cells) {
  __shared__ int tile[4096];
  tile[threadIdx.x] = cells[0];
  __syncthreads();
  cells[0] = tile[cells[1]];
}

__device__ unsigned shape[2];
__device__ void note_shape() {
  atomicExch(&shape[0], gridDim.x), atomicExch(&shape[1], blockDim.x), note_cluster_size();
}
__block_size__((32, 1, 1), (2, 1, 1)) __global__ void counts_clusters() { note_shape(); }
__block_size__((32, 1, 1)) __global__ void knows_its_block() { note_shape(); }
__global__ void __launch_bounds__(64, 1, 2) at_most_pairs() { note_shape(); }

static cudaStream_t stream, side;

static cudaLaunchAttribute number(int id, int value) {
  cudaLaunchAttribute attribute{};
  attribute.id = static_cast<cudaLaunchAttributeID>(id);
  attribute.val.priority = value;
  return attribute;
}

static cudaLaunchAttribute cluster(unsigned x, unsigned y, unsigned z) {
  cudaLaunchAttribute attribute = number(cudaLaunchAttributeClusterDimension, 0);
  attribute.val.clusterDim = {x, y, z};
  return attribute;
}

// The two kinds have the event and the flags in the same places.
static cudaLaunchAttribute with_event(int id, cudaEvent_t event, int flags = 0) {
  cudaLaunchAttribute attribute = number(id, 0);
  attribute.val.programmaticEvent = {event, flags, 0};
  return attribute;
}

static cudaError_t launch(std::vector<cudaLaunchAttribute> attributes, void (*kernel)() = any_cluster) {
  const cudaLaunchConfig_t config{4, 1, 0, stream, attributes.data(), static_cast<unsigned>(attributes.size())};
  return cudaLaunchKernelEx(&config, kernel);
}

static void show_cluster_size() {
  unsigned size = 0;
  MUST(cudaMemcpyFromSymbol(&size, seen, sizeof size));
  printf("ran in clusters of %u\n", size);
}

static cudaGraph_t end_and_show_edge() {
  cudaGraph_t graph;
  cudaGraphNode_t from, to;
  cudaGraphEdgeData data{};
  size_t count = 1;
  MUST(cudaStreamEndCapture(stream, &graph));
  MUST(cudaGraphGetEdges(graph, &from, &to, &data, &count));
  printf("an edge from port %d, of type %d\n", data.from_port, data.type);
  SHOW(cudaGraphGetEdges(graph, &from, &to, nullptr, &count));
  return graph;
}

static void attributes() {
  for (const int id : {0, 3, 5, 6, 8, 9, 10, 14, 15, 16, 99})
    printf("attribute %d: %d, as 200: %d\n", id, launch({number(id, 1)}), launch({number(id, 200)}));
  SHOW(launch({cluster(2, 0, 0)}));
  SHOW(launch({cluster(0, 0, 0)}));
  show_cluster_size();
  SHOW(launch({cluster(0, 0, 0)}, in_pairs));
  show_cluster_size();
  cudaLaunchAttributeValue value{};
  value.accessPolicyWindow.hitRatio = 2;
  SHOW(cudaStreamSetAttribute(stream, cudaLaunchAttributeAccessPolicyWindow, &value));

  MUST(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  MUST(launch({number(cudaLaunchAttributePriority, -2)}));
  MUST(launch({number(cudaLaunchAttributeProgrammaticStreamSerialization, 1)}));
  cudaGraphNode_t first;
  size_t count = 1;
  MUST(cudaGraphGetRootNodes(end_and_show_edge(), &first, &count));
  MUST(cudaGraphKernelNodeGetAttribute(first, cudaLaunchAttributePriority, &value));
  printf("priority %d\n", value.priority);
}

static void events(int id) {
  cudaEvent_t event, timed;
  MUST(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
  MUST(cudaEventCreate(&timed));
  SHOW(launch({with_event(id, event)}));
  SHOW(cudaEventSynchronize(event));
  SHOW(launch({with_event(id, timed)}));
  SHOW(launch({with_event(id, nullptr)}));
  SHOW(launch({with_event(id, event, cudaEventRecordExternal)}));
  SHOW(launch({with_event(id, event, 8)}));
  cudaLaunchAttribute attribute = with_event(id, event);
  for (const int at_block_start : {0, 1}) {
    attribute.val.programmaticEvent.triggerAtBlockStart = at_block_start;
    MUST(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    MUST(launch({attribute}));
    MUST(cudaStreamWaitEvent(side, event));
    any_cluster<<<1, 1, 0, side>>>();
    MUST(cudaEventRecord(timed, side));
    MUST(cudaStreamWaitEvent(stream, timed));
    end_and_show_edge();
  }

  // The launch's event is all that joins its stream to the first.
  cudaGraph_t graph;
  MUST(cudaStreamBeginCapture(side, cudaStreamCaptureModeGlobal));
  MUST(cudaEventRecord(timed, side));
  MUST(cudaStreamWaitEvent(stream, timed));
  MUST(launch({attribute}));
  MUST(cudaStreamWaitEvent(side, event));
  any_cluster<<<1, 1, 0, side>>>();
  SHOW(cudaStreamEndCapture(side, &graph));
}

// The cluster that a node's kernel requires does not pass to the next kernel, but one that the node was given does.
static void clusters_of_nodes() {
  cudaGraph_t graph;
  cudaGraphNode_t node;
  cudaKernelNodeParams parameters{(void*)in_pairs, 4, 1, 0, nullptr, nullptr};
  MUST(cudaGraphCreate(&graph, 0));
  MUST(cudaGraphAddKernelNode(&node, graph, nullptr, 0, &parameters));
  parameters.func = (void*)any_cluster;
  for (const bool is_given : {false, true}) {
    const cudaLaunchAttribute four = cluster(4, 1, 1);
    if (is_given) MUST(cudaGraphKernelNodeSetAttribute(node, four.id, &four.val));
    MUST(cudaGraphKernelNodeSetParams(node, &parameters));
    cudaGraphExec_t executable;
    MUST(cudaGraphInstantiate(&executable, graph));
    MUST(cudaGraphLaunch(executable, stream));
    show_cluster_size();
  }
}

static void show_clusters(unsigned size, unsigned threads, size_t shared_bytes) {
  cudaLaunchAttribute attribute = cluster(size, 1, 1);
  const cudaLaunchConfig_t config{4, threads, shared_bytes, nullptr, &attribute, size != 0};
  int clusters = -1;
  MUST(cudaOccupancyMaxActiveClusters(&clusters, any_cluster, &config));
  printf("%d clusters of %u blocks with %u threads and %zu bytes\n", clusters, size, threads, shared_bytes);
}

static void show_blocks(const char* whose, int preference) {
  int blocks = -1;
  MUST(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, with_shared, 32, 0));
  printf("%s prefers %d: %d blocks\n", whose, preference, blocks);
}

static void occupancy() {
  for (const unsigned size : {0, 1, 2}) show_clusters(size, 32, 0);
  show_clusters(2, 1024, 0);
  show_clusters(2, 32, 100000);
  size_t bytes;
  SHOW(cudaOccupancyAvailableDynamicSMemPerBlock(&bytes, with_shared, 100, 32));
  for (int preference = 0; preference < 4; ++preference) {
    MUST(cudaDeviceSetCacheConfig(static_cast<cudaFuncCache>(preference)));
    show_blocks("the device", preference);
  }
  for (int preference = 0; preference < 3; ++preference) {
    MUST(cudaFuncSetCacheConfig(with_shared, static_cast<cudaFuncCache>(preference)));
    show_blocks("the kernel", preference);
  }
  MUST(cudaFuncSetAttribute(with_shared, cudaFuncAttributePreferredSharedMemoryCarveout, 100));
  show_blocks("the carveout", 100);
}

static void kernel_attributes() {
  cudaFuncAttributes found;
  SHOW(cudaFuncSetAttribute(any_cluster, cudaFuncAttributeClusterSchedulingPolicyPreference, 9));
  MUST(cudaFuncSetAttribute(any_cluster, cudaFuncAttributeClusterSchedulingPolicyPreference, 2));
  MUST(cudaFuncGetAttributes(&found, any_cluster));
  printf("policy %d\n", found.clusterSchedulingPolicyPreference);
  SHOW(cudaFuncSetAttribute(in_pairs, cudaFuncAttributeRequiredClusterWidth, 2));
  SHOW(cudaFuncSetAttribute(in_pairs, cudaFuncAttributeRequiredClusterWidth, 4));
  MUST(cudaFuncSetAttribute(any_cluster, cudaFuncAttributeRequiredClusterWidth, 2));
  SHOW(launch({}));
}

static void shapes_from_the_source() {
  for (void (*kernel)() : {counts_clusters, knows_its_block, at_most_pairs}) {
    for (const auto& [blocks, threads, size] :
         {std::array{3U, 1U, 0U}, {3, 32, 0}, {3, 64, 0}, {4, 1, 2}, {4, 32, 4}}) {
      cudaLaunchAttribute attribute = cluster(size, 1, 1);
      const cudaLaunchConfig_t config{blocks, threads, 0, stream, &attribute, size != 0};
      const cudaError_t status = cudaLaunchKernelEx(&config, kernel);
      printf("<<<%u, %u>>> with cluster %u: %s\n", blocks, threads, size, cudaGetErrorName(status));
      if (status != cudaSuccess) continue;
      unsigned ran[2];
      MUST(cudaMemcpyFromSymbol(ran, shape, sizeof ran));
      printf("ran as <<<%u, %u>>>, and ", ran[0], ran[1]);
      show_cluster_size();
    }
  }
}

int main() {
  MUST(cudaStreamCreate(&stream));
  MUST(cudaStreamCreate(&side));
  attributes();
  events(cudaLaunchAttributeProgrammaticEvent);
  events(cudaLaunchAttributeLaunchCompletionEvent);
  clusters_of_nodes();
  occupancy();
  kernel_attributes();
  shapes_from_the_source();
  MUST(cudaDeviceSynchronize());
}
