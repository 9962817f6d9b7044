"""Single terms of the time estimate, each on a small kernel."""

import pytest
from conftest import Shell

PROGRAM = r"""
__constant__ float weights[1024];

template <bool kKnownLength>
__global__ void filter(float* out, int length) {
  float sum = 0;
#pragma unroll 8
  for (int i = 0; i < (kKnownLength ? 256 : length); ++i) sum = sum * threadIdx.x + weights[i];
  out[threadIdx.x] = sum;
}

// Two passes over the block's row, as in a softmax.
template <int kLength>
__global__ void twice(const float4* rows, float* out) {
  __shared__ float first;
  const float4* row = rows + blockIdx.x * kLength;
  float sum = 0;
  for (int i = threadIdx.x; i < kLength; i += blockDim.x) sum += row[i].x + row[i].y + row[i].z + row[i].w;
  if (threadIdx.x == 0) first = sum;
  __syncthreads();
  for (int i = threadIdx.x; i < kLength; i += blockDim.x) sum += first * row[i].x * row[i].y * row[i].z * row[i].w;
  if (sum != 0) out[0] = sum;
}

template <int kFields>
__global__ void store_records(float* out) {
  for (int i = 0; i < kFields; ++i) out[(blockIdx.x * blockDim.x + threadIdx.x) * 4 + i] = i;
}

template <int kAddresses>
__global__ void add_floats(float* out) {
  __shared__ float sums[256];
  sums[threadIdx.x] = 0;
  __syncthreads();
  for (int i = 0; i < 4; ++i) atomicAdd(sums + threadIdx.x % kAddresses, 1.F);
  __syncthreads();
  if (sums[threadIdx.x] < 0) out[0] = 0;
}

// The arrays are so far apart that they meet in the model's table of lines.
__global__ void in_step(const float* data, float* out, int apart) {
  float sum = 0;
  for (int i = 0; i < 256; ++i) sum += data[i] * data[i + apart] * data[i + 2 * apart];
  out[0] = sum;
}

__global__ void chain(int* links) { links[4096 + blockIdx.x] = 1; }

// The first block follows a long chain, in an array that all blocks write.
__global__ void follow(int* links) {
  int next = blockIdx.x == 0 ? 4096 : 0;
  while (links[next] != 0) next += links[next];
  links[1 + blockIdx.x] = next;
}

int main() {
  float* data;
  cudaMalloc(&data, 64 << 20);
  cudaMemset(data, 0, 64 << 20);
  filter<true><<<1, 32>>>(data, 256);
  filter<false><<<1, 32>>>(data, 256);
  twice<1024><<<264, 256>>>(reinterpret_cast<float4*>(data), data);
  twice<15000><<<264, 256>>>(reinterpret_cast<float4*>(data), data);
  store_records<1><<<64, 256>>>(data);
  store_records<4><<<64, 256>>>(data);
  add_floats<8><<<132 * 8, 256>>>(data);
  add_floats<1><<<132 * 8, 256>>>(data);
  in_step<<<1, 1>>>(data, data, 509 * 32);
  cudaMemset(data, 0, 1 << 20);
  chain<<<2000, 1>>>(reinterpret_cast<int*>(data));
  follow<<<100, 1>>>(reinterpret_cast<int*>(data));
  return cudaDeviceSynchronize();
}
"""


@pytest.fixture(scope="module")
def kernels(lasting_shell: Shell):
    lasting_shell.write("terms.cu", PROGRAM)
    return {kernel["name"]: kernel for kernel in lasting_shell.profile("terms.cu")[1]["kernels"]}


def test_constants_at_known_addresses_are_operands(kernels) -> None:
    assert [kernels[f"filter<{known}>"]["metrics"]["constant_passes"] for known in ("true", "false")] == [0, 256]


def test_a_second_pass_comes_from_dram_if_the_resident_rows_overfill_the_l2(kernels) -> None:
    for length, passes in ((1024, 1), (15000, 2)):
        metrics = kernels[f"twice<{length}>"]["metrics"]
        assert metrics["dram_read_bytes"] == pytest.approx(passes * 264 * length * 16, rel=0.05)
        assert metrics["l2_read_sectors"] * 32 == pytest.approx(passes * 264 * length * 16, rel=0.05)


def test_only_sectors_that_stay_partly_written_are_fetched(kernels) -> None:
    fetched = [kernels[f"store_records<{fields}>"]["metrics"]["dram_read_bytes"] for fields in (1, 4)]
    assert fetched == [64 * 256 * 16, 0]


def test_the_fields_of_a_small_record_reach_the_l2_together(kernels) -> None:
    assert kernels["store_records<4>"]["metrics"]["l2_write_sectors"] == 64 * 256 * 16 / 32


def test_arrays_that_are_read_in_step_stay_cached(kernels) -> None:
    assert kernels["in_step"]["metrics"]["l2_read_sectors"] == 3 * 256 * 4 / 32


def test_a_chain_that_other_blocks_may_change_is_unsure(kernels) -> None:
    assert (kernels["follow"]["doubts"], kernels["chain"]["doubts"]) == (["waits"], [])


# What tools/profile/microbench.cu measures on an H100, in cycles of a multiprocessor for each warp's atomic.
@pytest.mark.parametrize(("addresses", "cycles"), [(8, 55), (1, 433)])
def test_failed_rounds_of_a_float_atomic_occupy_shared_memory(kernels, addresses: int, cycles: int) -> None:
    busy_ns = kernels[f"add_floats<{addresses}>"]["unit_ns"]["l1"]
    assert busy_ns * 1.98 / (64 * 4) == pytest.approx(cycles, rel=0.25)
