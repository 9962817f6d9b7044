// The unpacked kernel for floats, and the plans by which it divides its work.
#include <set>

#include "kernels/matmul_cases.h"
#include "matmul/direct/plan.h"
#include "matmul/paths.h"

namespace warpwise::kernels {
namespace {

class DirectMatmul : public testing::Test {
 protected:
  void SetUp() override {
    if (!has_hopper_path()) GTEST_SKIP() << "this GPU has only the portable path";
  }

  static int multiprocessors() {
    int count = 0;
    must(cudaDeviceGetAttribute(&count, cudaDevAttrMultiProcessorCount, 0));
    return count;
  }

  Random random_{8};
};

// Without gaps, unaligned rows are copied together with the end of the row before. With gaps, they must not be.
TEST_F(DirectMatmul, EveryKindOfDivisionAndAlignment) {
  std::set<std::string> kinds;
  for (const Shape& shape : {Shape{21, 900, 45}, {700, 7, 87}, {33, 35, 1001}, {190, 180, 52}, {6, 10, 6002}}) {
    for (int variant = 0; variant < 4; ++variant) {
      SCOPED_TRACE(testing::Message() << shape.m << "x" << shape.n << "x" << shape.k << ", variant " << variant);
      const int64_t offset = variant == 1 ? 3 : 0, gap = variant == 2 ? 1 : 0;
      const bool a_transposed = variant % 2 == 1, b_transposed = variant / 2 == 1;
      const direct::Division division =
          direct::best_plans({shape.m, shape.n, shape.k, !a_transposed, b_transposed}).any.division;
      kinds.insert(division.transposed ? "transposed" : "upright");
      kinds.insert(division.slices > 1 ? "slices" : division.deep > 1 ? "shared sums" : "whole sums");
      Case<float> test(shape, random_, {offset, gap, a_transposed}, {offset, gap, b_transposed}, {offset, gap});
      test.beta = static_cast<float>(offset);
      must(matmul(test.problem()));
      verify(test, {.ulps = 1});
    }
  }
  EXPECT_EQ(kinds, (std::set<std::string>{"transposed", "upright", "slices", "shared sums", "whole sums"}));
}

// Under `warpwise check`, reading the floats before a row of A would be a race with the writing of C.
TEST_F(DirectMatmul, ReadsNothingOfTheBlockBesideAnOperand) {
  constexpr int64_t kRows = 100, kColumns = 61, kDepth = 50, kLd = kColumns + kDepth;
  Case<float> test({kRows, kColumns, kDepth}, random_);
  TestMatrix<float> whole(kRows, kLd, random_);
  for (int64_t i = 0; i < kRows * kDepth; ++i)
    whole(i / kDepth, kColumns + i % kDepth) = test.a(i / kDepth, i % kDepth);
  whole.upload();
  must(matmul(
      Matmul<float>{kRows, kColumns, kDepth, {whole.data() + kColumns, kLd}, test.b.input(), {whole.data(), kLd}}));
  for (int64_t i = 0; i < kRows * kColumns; ++i) {
    whole(i / kColumns, i % kColumns) = static_cast<float>(expected_element(test, i / kColumns, i % kColumns).exact);
  }
  EXPECT_TRUE(whole.device_equals_host());
}

TEST_F(DirectMatmul, EveryPlanFitsTheKernel) {
  const auto side = [&] { return random_.between(1, int64_t{1} << random_.between(1, 20)); };
  for (int i = 0; i < 1000; ++i) {
    const ProductShape shape{side(), side(), i % 100 == 0 ? int64_t{1} << 33 : side(), random_.coin(), random_.coin()};
    SCOPED_TRACE(testing::Message() << shape.m << "x" << shape.n << "x" << shape.k);
    const direct::Division division = direct::best_plans(shape).any.division;
    const direct::Layout layout(shape, division, multiprocessors());
    ASSERT_TRUE(division.warps() % 4 == 0 && division.copying_warps() > 0);
    ASSERT_TRUE(division.rows >= division.down * direct::kUnitRows &&
                division.rows <= division.down * direct::kWarpSide);
    ASSERT_TRUE(division.columns >= division.across * direct::kUnitColumns &&
                division.columns <= division.across * direct::kWarpSide);
    ASSERT_EQ(division.depth % (division.deep * direct::kChunk), 0);
    ASSERT_LE(layout.slices, division.slices) << "the scratch memory is sized by the second";
    ASSERT_LE(layout.slice_depth, INT32_MAX);
    ASSERT_TRUE(layout.stages > 0 && layout.warps_for_a > 0);
    ASSERT_TRUE(layout.stages > 1 || layout.slice_depth <= division.depth);
  }
}

// Path::Auto does this only for products that would take long here.
TEST_F(DirectMatmul, TakesOverWhatTwoPartsCannotServe) {
  EXPECT_TRUE(hopper::is_faster_in_fp64({1024, 1024, 1024, true, false}));
  EXPECT_FALSE(hopper::is_faster_in_fp64({4096, 4096, 4096, true, false}));
  constexpr Shape kShape{40, 36, 300};
  const auto scratch =
      allocate<std::byte>(hopper::cost<float>({kShape.m, kShape.n, kShape.k, true, false}).scratch_bytes);
  for (const bool sparse : {false, true}) {
    Case<float> test(kShape, random_);
    for (int64_t l = 20; l < kShape.k && sparse; ++l) test.a(3, l) = 0;
    test.a.upload();
    test.beta = 2;  // So that it would show if both kernels wrote C.
    hopper::multiply_or_leave_to_fp64({{test.a.data(), kShape.m, kShape.k, kShape.k, true, true},
                                       {test.b.data(), kShape.n, kShape.k, kShape.n, false, true},
                                       {test.c.data(), kShape.m, kShape.n, kShape.n, true, test.alpha, test.beta}},
                                      scratch.get(), nullptr);
    const std::vector<float> result = test.c.download();
    int64_t as_in_fp64 = 0;
    for (int64_t i = 0; i < kShape.m * kShape.n; ++i) {
      const double old = 2.0 * test.c(i / kShape.n, i % kShape.n);
      const auto product = static_cast<float>(expected_element(test, i / kShape.n, i % kShape.n).exact - old);
      as_in_fp64 += result.at(i) == static_cast<float>(product + old) ? 1 : 0;
    }
    EXPECT_EQ(as_in_fp64 == kShape.m * kShape.n, sparse);
    verify(test);
  }
}

}  // namespace
}  // namespace warpwise::kernels
