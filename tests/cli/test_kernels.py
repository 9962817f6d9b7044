"""What the user is told about a kernel, and what one costs."""

import os

from conftest import CANNOT_RUN

PROGRAM = """#include <cstdio>
#include <string>
__device__ __forceinline__ void put(int* to) { *to = 1; }
__global__ void wild(int* to) {
  put(to);
}
__device__ __noinline__ int deep(volatile int* n) { return *n ? deep(n) * *n + 1 : 0; }
__global__ void overflow(int* n) { *n = 1; *n = deep(n); }
__global__ void lacking(int* to) { asm volatile("mov.u32 %0, %%envreg3;" : "=r"(*to)); }
__global__ void hello() { printf("block %d\\n", blockIdx.x); }
__global__ void size() { printf("%zu", sizeof 0); }
__global__ void last(int* to) { if (blockIdx.x == gridDim.x - 1 && threadIdx.x == 0) *to = blockIdx.x; }
int main(int, char** argv) {
  const std::string what = argv[1];
  int* cell;
  cudaMalloc(&cell, size_t{40} << 30);
  if (what == "wild") wild<<<1, 1>>>(nullptr);
  if (what == "overflow") overflow<<<1, 1>>>(cell);
  if (what == "instruction") lacking<<<1, 1>>>(cell);
  if (what == "call") cudaGraphicsUnregisterResource(nullptr);
  if (what == "hello" || what == "impatient") hello<<<40, 1>>>();
  if (what == "impatient") return 0;
  if (what == "size") size<<<2, 2>>>();
  if (what == "huge") {
    int block = 0;
    last<<<1000000, 1000>>>(cell);
    cudaMemcpy(&block, cell, sizeof block, cudaMemcpyDeviceToHost);
    printf("%d\\n", block);
  }
  for (int i = 0; i < 3 && what == "timed"; ++i) {
    cudaEvent_t event;
    float time;
    cudaEventCreate(&event);
    cudaEventRecord(event);
    cudaEventSynchronize(event);
    cudaEventElapsedTime(&time, event, event);
  }
  puts(cudaGetErrorName(cudaDeviceSynchronize()));
}
"""


def test_what_a_kernel_tells_and_costs(shell):
    shell.write("k.cu", PROGRAM)

    def run(what, *options):
        return shell.call("run", *options, "k.cu", "--", what)

    wild = run("wild")
    assert wild.stdout == "cudaErrorIllegalAddress\n"
    assert wild.stderr.index("k.cu:3") < wild.stderr.index("k.cu:5")
    assert "null pointer" in wild.stderr

    overflow = run("overflow")
    assert overflow.stdout == "cudaErrorIllegalAddress\n"
    assert "k.cu:7" in overflow.stderr
    assert "cudaLimitStackSize" in overflow.stderr

    for what, name, line in (("instruction", "%envreg3", 9), ("call", "cudaGraphicsUnregisterResource", 20)):
        lacking = run(what)
        assert (lacking.returncode, lacking.stdout) == (CANNOT_RUN, "")
        assert name in lacking.stderr
        assert f"k.cu:{line}" in lacking.stderr

    hello = run("hello", "--threads", "4")
    assert hello.stdout.splitlines() == [f"block {block}" for block in range(40)] + ["cudaSuccess"]
    assert hello.stderr == ""
    assert "cudaDeviceSynchronize" in run("impatient").stderr
    assert run("size").stderr.count("%zu") == 1
    assert run("timed").stderr.count("CPU time") == 1

    # A billion threads, and 40 GB of which one word is touched.
    with shell.start("run", "k.cu", "--", "huge") as process:
        assert process.stdout.read() == "999999\ncudaSuccess\n"
        peak_kb = os.wait4(process.pid, 0)[2].ru_maxrss
    assert peak_kb < 100_000
