#include <cmath>
#include <functional>

#include "kernels/matmul_cases.h"

namespace warpwise::kernels {
namespace {

class MatmulOnPath : public OnPath {
 protected:
  template <class T>
  void run_and_verify(Case<T>& test) {
    must(matmul(test.problem(), {.path = GetParam()}));
    verify(test);
  }

  template <class T>
  void try_shape(const Shape& shape) {
    SCOPED_TRACE(testing::Message() << shape.m << "x" << shape.n << "x" << shape.k);
    const auto storage = [&] {
      Storage chosen = Storage::random(random_);
      chosen.transposed = random_.coin();
      return chosen;
    };
    const Storage of_a = storage(), of_b = storage(), of_c = storage();
    Case<T> test(shape, random_, of_a, of_b, of_c);
    if (random_.coin()) test.alpha = random_.value<T>();
    if (random_.coin()) test.beta = random_.value<T>();
    run_and_verify(test);
  }

  void try_both_types(const Shape& shape) {
    try_shape<float>(shape);
    try_shape<int32_t>(shape);
  }
};

INSTANTIATE_TEST_SUITE_P(, MatmulOnPath, every_path(), path_name);

TEST_P(MatmulOnPath, RandomShapes) {
  const int64_t most = on_real_gpu() ? 400 : 200;
  const int count = GetParam() == Path::Portable || on_real_gpu() ? 24 : 6;  // Virtual tensor cores are slow.
  for (int i = 0; i < count; ++i) {
    try_both_types({random_.size(most), random_.size(most), random_.size(most)});
  }
}

TEST_P(MatmulOnPath, ExtremeShapes) {
  for (const Shape& shape :
       {Shape{1, 1, 1}, {0, 5, 5}, {5, 0, 5}, {5, 7, 0}, {600, 3, 2}, {3, 300, 17}, {5, 6, 1100}, {128, 128, 32}}) {
    try_both_types(shape);
  }
  if (!on_real_gpu()) return;
  try_both_types({20, 30, 9000});   // Rows too long for the registers of a cluster.
  try_both_types({2200, 2100, 5});  // More tiles than multiprocessors.
  try_both_types({5, 3, 300000});   // Sums of bytes wrap.
}

// The first has tiles of the full height, and in the second some blocks take two tiles.
TEST(Matmul, PackedTilesForEveryMultiprocessor) {
  if (!has_hopper_path()) GTEST_SKIP() << "this GPU has only the portable path";
  Random random(6);
  // Aligned or not, the tiles before a block's last are written by other warps than those that compute them.
  for (const Shape& shape : {Shape{130, 4230, 3}, {2, 8500, 3}, {18, 8702, 3}}) {
    Case<float> test(shape, random);
    test.beta = shape.m == 18 ? 2 : 0;
    test.b(1, 40) = INFINITY;
    test.b.upload();
    must(matmul(test.problem(), {.path = Path::Hopper}));
    verify(test);
  }
}

// Vectors, and products of few rows or columns, have kernels of their own for each layout and alignment.
TEST_P(MatmulOnPath, ThinShapesInEveryLayout) {
  if (GetParam() == Path::Hopper && !on_real_gpu()) GTEST_SKIP() << "whole tiles would take too long";
  for (const Shape& shape : {Shape{1, 72, 300},
                             {70, 1, 301},
                             {1, 1, 9000},
                             {9, 1, 5},
                             {1, 7, 5000},
                             {4, 1, 5000},
                             {1, 600, 4},
                             {130, 67, 2},
                             {4, 72, 160},
                             {71, 19, 133},
                             {8, 8, 2048}}) {
    for (int variant = 0; variant < 8; ++variant) {
      SCOPED_TRACE(testing::Message() << shape.m << "x" << shape.n << "x" << shape.k << ", variant " << variant);
      const int64_t offset = variant / 4;
      Case<float> test(shape, random_, {offset, offset, variant % 2 == 1}, {offset, offset, variant / 2 % 2 == 1},
                       {offset, offset});
      test.beta = static_cast<float>(offset);
      run_and_verify(test);
    }
  }
}

// Large enough for the kernel that multiplies a vector to take several.
TEST(Matmul, AFewVectorsAtOnce) {
  if (!has_hopper_path()) GTEST_SKIP() << "this GPU has only the portable path";
  Random random(9);
  Case<float> rows({2, 8000, 250}, random);
  Case<float> columns({on_real_gpu() ? 3001 : 601, on_real_gpu() ? 3 : 2, 3340}, random, {1, 2, true}, {}, {0, 1});
  columns.beta = 2;
  for (Case<float>* test : {&rows, &columns}) {
    must(matmul(test->problem()));
    verify(*test);
  }
}

// Large enough for the kernel that takes strips of rows. In the last shape, each warp of a small GPU has several.
TEST(Matmul, ShallowProductsInStrips) {
  Random random(7);
  for (int variant = 0; variant < 3; ++variant) {
    const int64_t offset = variant % 2;
    const Shape shape = variant < 2 ? Shape{330, 516 - variant, 17} : Shape{12700, 100, 5};
    Case<float> test(shape, random, {offset, offset, variant % 2 == 1}, {0, 0, variant > 0}, {offset, offset});
    test.alpha = 3;
    test.beta = variant == 2 ? 2 : 0;
    must(matmul(test.problem(), {.path = Path::Portable}));
    verify(test);
  }
}

// The shape decides how the unpacked kernel divides its work, and whether the packed one halves its tiles.
TEST_P(MatmulOnPath, ShapesThatFillTheDevice) {
  if (!on_real_gpu()) GTEST_SKIP() << "this is quick enough only on a real GPU";
  for (int i = 0; i < 12; ++i) {
    const int64_t m = random_.size(16 << random_.between(0, 7)), n = random_.size(16 << random_.between(0, 7));
    try_shape<float>({m, n, random_.size(std::clamp<int64_t>((1 << 23) / (m * n), 16, 20000))});
  }
}

// Long enough that the slices of k are deep even when every multiprocessor has several.
TEST_P(MatmulOnPath, LongSumsInSeveralStretches) {
  int multiprocessors = 0;
  must(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0));
  if (!on_real_gpu() && multiprocessors > 40) GTEST_SKIP() << "this is quick enough only on a small virtual GPU";
  Case<float> test({2, 2, int64_t{multiprocessors} * 5000}, random_);
  test.a(1, 77) = INFINITY;
  test.a.upload();
  test.alpha = 0.5F;
  test.beta = 3;
  run_and_verify(test);
}

TEST_P(MatmulOnPath, ZeroFactorsLeaveTheirMatricesUnread) {
  Case<float> test({33, 20, 10}, random_);
  test.c(4, 4) = NAN;
  test.c.upload();
  run_and_verify(test);
  must(matmul(Matmul<float>{.m = 33, .n = 20, .k = 10, .c = test.c.output(), .alpha = 0, .beta = 2},
              {.path = GetParam()}));
  test.alpha = 0;
  test.beta = 2;
  verify(test);
}

TEST_P(MatmulOnPath, UsesTheCallersScratchAtAnyAddress) {
  Case<float> test({6, 5, 2000}, random_);
  size_t bytes = 0;
  must(matmul_scratch_bytes(test.problem(), GetParam(), bytes));
  const auto scratch = allocate<char>(bytes + 1);
  Options options{.path = GetParam(), .scratch = scratch.get() + 1, .scratch_bytes = bytes - 1};
  EXPECT_EQ(matmul(test.problem(), options).code, cudaErrorInvalidValue);
  EXPECT_TRUE(test.c.device_equals_host());
  options.scratch_bytes = bytes;
  must(matmul(test.problem(), options));
  verify(test);
}

TEST_P(MatmulOnPath, ReplaysFromAGraphWithOtherValues) {
  Case<float> test({20, 30, 500}, random_);
  const Recording recording(
      [&](cudaStream_t stream) { must(matmul(test.problem(), {.stream = stream, .path = GetParam()})); });
  EXPECT_TRUE(test.c.device_equals_host());
  for (const float corner : {INFINITY, 1.0F}) {
    test.a(0, 0) = corner;
    test.a.upload();
    recording.replay();
    verify(test);
  }
}

// Every byte of A and B is 1, but for the last element of A, so the results are known.
TEST_P(MatmulOnPath, MoreThanTwoBillionElements) {
  if (!has_room_for_huge_arrays()) GTEST_SKIP() << "this needs a real GPU with 40 GB";
  constexpr int64_t kLong = (1 << 25) + 3, kShort = 65;
  constexpr uint32_t kValue = 0x01010101;
  const auto a = allocate<int32_t>(kLong * kShort), b = allocate<int32_t>(kShort * kShort),
             c = allocate<int32_t>(kLong * kShort);
  must(cudaMemset(a.get(), 1, kLong * kShort * sizeof(int32_t)));
  must(cudaMemset(b.get(), 1, kShort * kShort * sizeof(int32_t)));
  must(cudaMemset(a.get() + kLong * kShort - 1, 0, sizeof(int32_t)));
  must(matmul(Matmul<int32_t>{kLong, kShort, kShort, {a.get()}, {b.get()}, {c.get()}}, {.path = GetParam()}));
  EXPECT_EQ(read(c.get() + (kLong - 1) * kShort - 1), static_cast<int32_t>(kValue * kValue * kShort));
  EXPECT_EQ(read(c.get() + kLong * kShort - 1), static_cast<int32_t>(kValue * kValue * (kShort - 1)));
}

TEST(Matmul, OnlyHopperHasTheHopperPath) {
  int major = 0;
  must(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, 0));
  Random random(2);
  Case<int32_t> test({8, 8, 8}, random);
  EXPECT_EQ(has_hopper_path(), major == 9);
  EXPECT_EQ(matmul(test.problem(), {.path = Path::Hopper}).code, major == 9 ? cudaSuccess : cudaErrorNotSupported);
  must(matmul(test.problem()));
  verify(test);
}

TEST(Matmul, RefusesBadArgumentsAndWritesNothing) {
  Random random(3);
  const Case<float> test({8, 6, 4}, random);
  const auto refuses = [&](const char* cause, const std::function<void(Matmul<float>&)>& spoil) {
    Matmul<float> problem = test.problem();
    spoil(problem);
    expect_refusal(matmul(problem), cause);
  };
  refuses("negative", [](auto& problem) { problem.k = -1; });
  refuses("2^40", [](auto& problem) { problem.m = INT64_MAX; });
  refuses("2^40", [](auto& problem) { problem.a.ld = INT64_MAX; });
  refuses("leading dimension", [](auto& problem) { problem.b.ld = 5; });
  refuses("leading dimension", [](auto& problem) { problem.a = {problem.a.data, 4, true}; });
  refuses("null", [](auto& problem) { problem.a.data = nullptr; });
  refuses("multiple", [](auto& problem) {
    problem.b.data = reinterpret_cast<const float*>(reinterpret_cast<const char*>(problem.b.data) + 2);
  });
  refuses("overlaps", [](auto& problem) { problem.a.data = problem.c.data + 47; });
  EXPECT_TRUE(test.c.device_equals_host());
}

// As in a blocked factorisation.
TEST(Matmul, AcceptsBlocksOfOneMatrix) {
  Random random(4);
  TestMatrix<int32_t> whole(4, 4, random);
  const auto block = [&](int row, int column) { return whole.data() + whole.index(row, column); };
  expect_refusal(matmul(Matmul<int32_t>{2, 2, 2, {block(2, 0), 4}, {block(0, 2), 4}, {block(1, 1), 4}}), "overlaps");
  must(matmul(Matmul<int32_t>{3, 3, 1, {block(1, 0), 4}, {block(0, 1), 4}, {block(1, 1), 4}}));
  for (int i = 1; i < 4; ++i) {
    for (int j = 1; j < 4; ++j) whole(i, j) = static_cast<uint32_t>(whole(i, 0)) * whole(0, j);
  }
  EXPECT_TRUE(whole.device_equals_host());
}

}  // namespace
}  // namespace warpwise::kernels
