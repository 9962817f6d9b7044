// Checks a matmul's arguments, and chooses its path.
#include <utility>

#include "common/arithmetic.h"
#include "common/errors.h"
#include "common/scratch.h"
#include "matmul/paths.h"

namespace warpwise::kernels {
namespace {

template <class T>
struct Plan {
  void (*multiply)(const Product<T>&, std::byte* scratch, cudaStream_t);
  Cost cost;
};

// The work that is really needed. C's transpose is B' A', so the kernels only ever write a C that is stored by rows.
template <class T>
Matmul<T> normalized(Matmul<T> problem) {
  require_sizes(problem.m, problem.k);
  require_sizes(problem.k, problem.n);
  require_sizes(problem.m, problem.n);
  if (problem.alpha == 0 || problem.k == 0) {
    problem.alpha = 0;
    problem.k = 0;
  }
  if (problem.c.transposed) {
    std::swap(problem.m, problem.n);
    std::swap(problem.a, problem.b);
    for (bool* flag : {&problem.a.transposed, &problem.b.transposed, &problem.c.transposed}) *flag = !*flag;
  }
  return problem;
}

// Where k is small, `other` may give way to the kernels for that.
template <class T>
Plan<T> or_shallow(const Plan<T>& other, const ProductShape& shape) {
  if (shape.k > shallow::kMostDepth) return other;
  const Cost cost = shallow::cost<T>(shape);
  constexpr double kBenefitOfDoubt = 1.1;  // The other estimates err low for so small a k.
  return cost.microseconds < kBenefitOfDoubt * other.cost.microseconds ? Plan<T>{shallow::multiply<T>, cost} : other;
}

template <class T>
Plan<T> portable_plan(const ProductShape& shape) {
  return or_shallow<T>({portable::multiply<T>, portable::cost<T>(shape)}, shape);
}

// The best that a Hopper card can do without packing.
template <class T>
Plan<T> unpacked_plan(const ProductShape& shape) {
  if constexpr (std::is_same_v<T, float>) {
    if (matvec::suits(shape)) return {matvec::multiply, {0, matvec::scratch_bytes(shape)}};
    return or_shallow<T>({direct::multiply, direct::cost(shape)}, shape);
  } else {
    return portable_plan<T>(shape);
  }
}

template <class T>
Plan<Wrapping<T>> choose_plan(const Matmul<T>& problem, Path path) {
  using U = Wrapping<T>;
  require(path == Path::Auto || path == Path::Portable || path == Path::Hopper, "the path is none of Path's values");
  require(path != Path::Hopper || hopper::is_available(), "this device cannot run sm_90a code: use Path::Auto",
          cudaErrorNotSupported);
  const ProductShape shape{problem.m, problem.n, problem.k, !problem.a.transposed, problem.b.transposed};
  if (shape.m == 0 || shape.n == 0 || shape.k == 0) return {portable::multiply<U>, {}};
  if (path == Path::Portable || !hopper::is_available()) return portable_plan<U>(shape);
  if (path == Path::Hopper) return {hopper::multiply<U>, hopper::cost<U>(shape)};
  // Shorter sums of floats have too few terms for two parts, and three are no faster than the unpacked kernels. Those
  // take the same time on any input, so they also get the close calls.
  constexpr int64_t kLeastDepth = std::is_same_v<T, float> ? 160 : 0;
  constexpr double kLeastGain = std::is_same_v<T, float> ? 1.08 : 1;
  const Plan<U> unpacked = unpacked_plan<U>(shape);
  if (shape.k < kLeastDepth) return unpacked;
  const Plan<U> packed{hopper::multiply<U>, hopper::cost<U>(shape)};
  if (unpacked.cost.microseconds <= kLeastGain * packed.cost.microseconds) return unpacked;
  if constexpr (std::is_same_v<T, float>) {
    if (hopper::is_faster_in_fp64(shape)) return {hopper::multiply_or_leave_to_fp64, packed.cost};
  }
  return packed;
}

template <class T>
Region region_of(const Matrix<T>& matrix, int64_t rows, int64_t columns) {
  if (matrix.transposed) std::swap(rows, columns);
  return {matrix.data, sizeof(T), rows, columns, matrix.ld};
}

template <class T>
void multiply(const Matmul<T>& problem, const Options& options) {
  using U = Wrapping<T>;
  const Region a = region_of(problem.a, problem.m, problem.k);
  const Region b = region_of(problem.b, problem.k, problem.n);
  const Region c = region_of(problem.c, problem.m, problem.n);
  require(!c.overlaps(a) && !c.overlaps(b), "C overlaps A or B");
  const Plan<U> plan = choose_plan(problem, options.path);
  if (c.empty()) return;

  const auto operand = [&](const T* data, const Region& region, int64_t rows, bool k_is_contiguous) -> Operand<U> {
    const U* first = reinterpret_cast<const U*>(data);
    // A vector is one stored row, even if it was described as a column.
    if (rows == 1 && (k_is_contiguous || region.ld() == 1)) {
      return {first, rows, problem.k, problem.k, true, is_aligned(first, kVectorBytes)};
    }
    return {first, rows, problem.k, region.ld(), k_is_contiguous, region.rows_are_aligned(kVectorBytes)};
  };
  const Product<U> product{
      .a = operand(problem.a.data, a, problem.m, !problem.a.transposed),
      .b = operand(problem.b.data, b, problem.n, problem.b.transposed),
      .c = {reinterpret_cast<U*>(problem.c.data), problem.m, problem.n, c.ld(), c.rows_are_aligned(kVectorBytes),
            static_cast<U>(problem.alpha), static_cast<U>(problem.beta)}};
  const Scratch scratch(plan.cost.scratch_bytes, options, {a, b, c});
  plan.multiply(product, scratch.data(), options.stream);
}

template <class T>
Status find_scratch_bytes(const Matmul<T>& problem, Path path, size_t& bytes) {
  return status_of([&] { bytes = Scratch::with_slack(choose_plan(normalized(problem), path).cost.scratch_bytes); });
}

}  // namespace

bool has_hopper_path() {
  bool available = false;
  return status_of([&] { available = hopper::is_available(); }).ok() && available;
}

Status matmul(const Matmul<float>& problem, const Options& options) {
  return status_of([&] { multiply(normalized(problem), options); });
}

Status matmul(const Matmul<int32_t>& problem, const Options& options) {
  return status_of([&] { multiply(normalized(problem), options); });
}

Status matmul_scratch_bytes(const Matmul<float>& problem, Path path, size_t& bytes) {
  return find_scratch_bytes(problem, path, bytes);
}

Status matmul_scratch_bytes(const Matmul<int32_t>& problem, Path path, size_t& bytes) {
  return find_scratch_bytes(problem, path, bytes);
}

}  // namespace warpwise::kernels
