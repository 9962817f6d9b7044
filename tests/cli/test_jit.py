"""The choice of an engine, as the user sees it."""

PROGRAM = """#include <cstdio>
#include <cstdlib>
__global__ void fill(int* to, int stride) {
  to[size_t(threadIdx.x) * stride] = threadIdx.x;
}
int main(int, char** argv) {
  int *device, host = 0;
  cudaMalloc(&device, 64 * sizeof(int));
  fill<<<1, 64>>>(device, atoi(argv[1]));
  const cudaError_t status = cudaMemcpy(&host, device + 63, sizeof(int), cudaMemcpyDeviceToHost);
  printf("%s %d\\n", cudaGetErrorName(status), host);
}
"""


def test_engines(shell):
    shell.write("a.cu", PROGRAM)

    def run(*options, stride="1"):
        done = shell.call("run", *options, "a.cu", "--", stride)
        return done.stdout, done.stderr

    for quiet in (["--verbose"], ["--verbose", "--engine", "interpreter"]):
        assert run(*quiet) == ("cudaSuccess 63\n", "")
    for origin in ("was compiled", "was found in the cache"):
        output, messages = run("--engine", "jit", "--verbose")
        assert output == "cudaSuccess 63\n"
        assert f"fill(int*, int) with blocks of 64x1x1 {origin}" in messages

    output, messages = run("--engine", "jit", stride="100000000")
    assert output == "cudaErrorIllegalAddress 0\n"
    assert "a.cu:4" in messages
    assert "jit" not in messages.replace(str(shell.folder), "")


GATHER = """#include <cstdio>
__global__ void gather(const int* from, const int* places, int* to) { to[threadIdx.x] = from[places[threadIdx.x]]; }
int main() {
  constexpr int kBytes = 4 << 20;
  int *from, *gap, *places, *to, *managed, host[64];
  for (int** buffer : {&from, &gap, &places, &to}) cudaMalloc(buffer, kBytes);
  cudaMallocManaged(&managed, kBytes);
  for (int i = 0; i < 64; ++i) host[i] = 5 * i % 64;
  for (int* buffer : {from, places}) cudaMemcpy(buffer, host, sizeof host, cudaMemcpyHostToDevice);
  const auto run = [&](int* out) {
    cudaMemset(out, 0, sizeof host);
    gather<<<1, 64>>>(from, places, out);
    cudaMemcpy(host, out, sizeof host, cudaMemcpyDefault);
    printf("%d %d\\n", host[1], host[63]);
  };
  run(to);
  run(managed);
  cudaFree(gap);
  run(to);
}
"""


def test_buffers_that_lie_apart(shell):
    shell.write("a.cu", GATHER)
    done = shell.call("run", "--engine", "jit", "--verbose", "a.cu")
    assert done.stdout == "25 39\n" * 3
    assert "was compiled" in done.stderr
