// The tables of matmul.
#include <chrono>
#include <cmath>
#include <thread>

#include "ceilings.h"
#include "cpu.h"
#include "inputs.h"
#include "operations.h"
#include "reference.h"
#include "steps.h"
#include "vendor.h"

namespace warpwise::bench {
namespace {

template <class T>
struct Operands {
  explicit Operands(const Size& size)
      : shape{size[0], size[1], size[2]}, a(shape.m * shape.k), b(shape.k * shape.n), c(shape.m * shape.n) {}

  double operations() const { return 2.0 * c.size() * shape.k; }
  kernels::Matmul<T> problem() const { return {shape.m, shape.n, shape.k, {a.data()}, {b.data()}, {c.data()}}; }

  Shape shape;
  DeviceArray<T> a, b, c;
};

template <class T>
void enter_cpu(Contest& contest, const Operands<T>& operands) {
  constexpr double kMostOperations = std::is_integral_v<T> ? 5e9 : 2e11;  // A second or two on one thread.
  if (operands.operations() > kMostOperations) return contest.skip_cpu();
  const std::vector<T> a = operands.a.download(), b = operands.b.download();
  std::vector<T> c(operands.c.size());
  contest.on_cpu(c.data(),
                 [&](unsigned threads) { cpu_matmul(a.data(), b.data(), c.data(), operands.shape, threads); });
}

// Large products run into the card's power limit. After a rest, one row does not pay for the row before it.
void rest(const Machine& machine, double operations) {
  if (!machine.is_virtual && operations > 1e10) std::this_thread::sleep_for(std::chrono::milliseconds(200));
}

template <class T>
void enter_portable_path(Contest& contest, const Machine& machine, const Operands<T>& operands) {
  if (!machine.has_hopper_path) return;
  contest.on_gpu("Warpwise, portable path",
                 [&] { check(kernels::matmul(operands.problem(), {.path = kernels::Path::Portable})); });
}

template <class T>
void enter_library(Contest& contest, const Machine& machine, const Operands<T>& operands) {
  rest(machine, operands.operations());
  contest.on_gpu(kLibraryRow, [&] { check(kernels::matmul(operands.problem())); });
}

// What the library's pool costs a caller who waits for each product.
void enter_waiting(Contest& contest, const Machine& machine, const Operands<float>& operands) {
  size_t bytes = 0;
  check(kernels::matmul_scratch_bytes(operands.problem(), kernels::Path::Auto, bytes));
  const DeviceArray<std::byte> scratch(bytes);
  const auto enter = [&](const char* name, const kernels::Options& options) {
    rest(machine, operands.operations());
    contest.on_gpu_waiting(name, [&] { check(kernels::matmul(operands.problem(), options)); });
  };
  enter("waited for", {});
  enter("waited for, caller's scratch", {.scratch = scratch.data(), .scratch_bytes = bytes});
}

struct Inputs {
  const char* name;
  Pattern a, b;
};

constexpr Inputs kInputs[] = {
    {"normal", Pattern::Normal, Pattern::Normal},
    {"positive", Pattern::Positive, Pattern::Positive},
    {"cancelling", Pattern::Alternating, Pattern::NearOne},
    {"spread", Pattern::Spread, Pattern::Spread},
    {"rectified", Pattern::Rectified, Pattern::Normal},
    {"doubly rectified", Pattern::Rectified, Pattern::Rectified},
    {"log-normal", Pattern::LogNormal, Pattern::LogNormal},
    {"graded", Pattern::Rising, Pattern::Falling},
    {"softmax", Pattern::Softmax, Pattern::Normal},
    {"Gaussian kernel", Pattern::GaussianKernel, Pattern::Smooth},
    {"cosine transform", Pattern::Cosines, Pattern::Smooth},
    {"orthogonal", Pattern::Cosines, Pattern::Cosines},
    {"Laplacian", Pattern::Laplacian, Pattern::Smooth},
    {"diffusion", Pattern::Diffusion, Pattern::Normal},
    {"identity", Pattern::Identity, Pattern::Normal},
    {"permutation", Pattern::Permutation, Pattern::Normal},
    {"diagonal", Pattern::Normal, Pattern::Diagonal},
    {"triangular", Pattern::Triangular, Pattern::Triangular},
    {"dominant diagonal", Pattern::Dominant, Pattern::Normal},
    {"positive dominant diagonal", Pattern::Dominant, Pattern::Positive},
    {"scattered dominant ends", Pattern::Ragged, Pattern::Normal},
    {"scattered dominant ends in both", Pattern::Ragged, Pattern::Ragged},
    {"spikes against scattered ends", Pattern::Comb, Pattern::Ending},
    {"sparse", Pattern::Sparse, Pattern::Normal},
    {"doubly sparse", Pattern::Sparse, Pattern::Sparse},
};

enum class Rows { All, LibraryAndCublas };

Table float_table(const Machine& machine, const Size& size, Pattern of_a, Pattern of_b, Rows rows) {
  const Operands<float> operands(size);
  const auto& [shape, a, b, c] = operands;
  fill_operands(a.data(), b.data(), shape, of_a, of_b);
  const DeviceArray<double> exact(c.size()), magnitudes(c.size());
  reference_matmul(a.data(), b.data(), exact.data(), magnitudes.data(), shape);
  // The rounding errors of a running sum add up like a random walk.
  const double tolerance = (16 + 8 * std::sqrt(shape.k)) * 0x1p-24;
  const auto judge = [&] {
    const Errors errors = measure_errors(operands.c.data(), exact.data(), magnitudes.data(), exact.size());
    return Verdict{errors.elementwise <= tolerance, errors};
  };

  Contest contest({.work = operands.operations(), .unit = kGigaflops, .limit = multiply_add_limit<float>(machine)}, c,
                  judge);
  if (rows == Rows::All) {
    enter_cpu(contest, operands);
    enter_matmul_steps(contest, a.data(), b.data(), c.data(), shape);
    enter_portable_path(contest, machine, operands);
  }
  enter_library(contest, machine, operands);
  if (rows == Rows::All) enter_waiting(contest, machine, operands);
  rest(machine, operands.operations());
  enter_cublas_matmul(contest, machine, a.data(), b.data(), c.data(), shape);
  return contest.table();
}

}  // namespace

Tables bench_matmul(const Machine& machine, const Size& size) {
  return {float_table(machine, size, Pattern::Normal, Pattern::Normal, Rows::All)};
}

Tables bench_shape(const Machine& machine, const Size& size) {
  return {float_table(machine, size, Pattern::Normal, Pattern::Normal, Rows::LibraryAndCublas)};
}

Tables bench_accuracy(const Machine& machine, const Size& size) {
  Tables tables;
  for (const auto& [name, of_a, of_b] : kInputs) {
    tables.push_back(float_table(machine, size, of_a, of_b, Rows::LibraryAndCublas));
    tables.back().inputs = name;
  }
  return tables;
}

Tables bench_matmul_int32(const Machine& machine, const Size& size) {
  const Operands<int32_t> operands(size);
  const auto& [shape, a, b, c] = operands;
  fill_bytes(a.data(), a.bytes(), 1);
  fill_bytes(b.data(), b.bytes(), 2);
  const DeviceArray<int32_t> expected(c.size());
  reference_matmul(a.data(), b.data(), expected.data(), shape);

  Contest contest({.work = operands.operations(), .unit = kGigaops, .limit = multiply_add_limit<int32_t>(machine)}, c,
                  expected);
  enter_cpu(contest, operands);
  enter_matmul_steps(contest, a.data(), b.data(), c.data(), shape);
  enter_portable_path(contest, machine, operands);
  enter_library(contest, machine, operands);
  return {contest.table()};
}

}  // namespace warpwise::bench
