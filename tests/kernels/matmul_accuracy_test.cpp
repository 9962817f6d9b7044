// Float matmul on inputs that are hard for tensor cores. No path may be less exact than plain fp32.
#include <bit>
#include <cfloat>
#include <numbers>

#include "kernels/matmul_cases.h"

namespace warpwise::kernels {
namespace {

class MatmulAccuracy : public OnPath {
 protected:
  // Entries are functions of (row of A or column of B, position along k).
  using Entries = std::function<float(int64_t, int64_t)>;

  Case<float> multiplied(const Entries& of_a, const Entries& of_b, float beta = 0) {
    Case<float> test(shape_, random_);
    for (int64_t l = 0; l < shape_.k; ++l) {
      for (int64_t i = 0; i < shape_.m; ++i) test.a(i, l) = of_a(i, l);
      for (int64_t j = 0; j < shape_.n; ++j) test.b(l, j) = of_b(j, l);
    }
    test.a.upload();
    test.b.upload();
    test.beta = beta;
    must(matmul(test.problem(), {.path = GetParam()}));
    return test;
  }

  // The portable path is plain fp32 itself, but adds in slices, which on periodic inputs can be unlucky.
  void try_values(const Entries& of_a, const Entries& of_b, float beta = 0) {
    Case<float> test = multiplied(of_a, of_b, beta);
    verify(test, GetParam() == Path::Portable ? Allowance{.luck = 1.5} : Allowance{.ulps = 0});
  }

  void expect_single_terms_rounded_correctly(const Entries& of_a, const Entries& of_b) {
    Case<float> test = multiplied(of_a, of_b);
    const std::vector<float> result = test.c.download();
    int singles = 0;
    for (int64_t i = 0; i < shape_.m; ++i) {
      for (int64_t j = 0; j < shape_.n; ++j) {
        int terms = 0;
        for (int64_t l = 0; l < shape_.k; ++l) terms += test.a(i, l) != 0 && test.b(l, j) != 0;
        if (terms > 1) continue;
        singles += terms;
        ASSERT_EQ(result[test.c.index(i, j)], expected_element(test, i, j).plain) << "at " << i << ", " << j;
      }
    }
    EXPECT_GT(singles, 30);
  }

  Entries normal_times(float scale) {
    return [this, scale](int64_t, int64_t) { return random_.normal() * scale; };
  }

  // Three entries around a diagonal that crosses all of k.
  static Entries stencil(float middle, float side) {
    return [=](int64_t row, int64_t l) {
      const int64_t distance = std::abs(l - row * 7 % 290 - 1);
      return distance == 0 ? middle : distance == 1 ? side : 0;
    };
  }

  Shape shape_ = on_real_gpu() ? Shape{140, 40, 600} : Shape{40, 36, 300};
  const Entries normal_ = normal_times(1);
  const Entries positive_ = [this](int64_t, int64_t) { return std::abs(random_.normal()); };
  const Entries spread_ = [this](int64_t, int64_t) { return std::ldexp(random_.normal(), random_.between(-30, 30)); };
  const Entries smooth_ = [](int64_t row, int64_t l) { return 2.5F + 0.4F * std::sin(0.01F * (l + 9 * row)); };
  const Entries sparse_ = [this](int64_t, int64_t) { return random_.bits() % 20 == 0 ? random_.normal() : 0; };
};

INSTANTIATE_TEST_SUITE_P(, MatmulAccuracy, every_path(), path_name);

TEST_P(MatmulAccuracy, OrdinaryInputs) {
  try_values(normal_, normal_);
  try_values([&](int64_t i, int64_t) { return i % 5 == 0 ? 0 : std::max(random_.normal(), 0.0F); }, normal_);
}

TEST_P(MatmulAccuracy, SumsOfOneTermAreCorrectlyRounded) {
  const Entries permutation = stencil(1, 0);
  const Entries scaling = [&](int64_t row, int64_t l) { return permutation(row, l) * random_.normal(); };
  const Entries any_exponent = [&](int64_t, int64_t) {
    return std::ldexp(random_.normal(), random_.between(-149, 60));
  };
  expect_single_terms_rounded_correctly(permutation, normal_);
  expect_single_terms_rounded_correctly(any_exponent, permutation);
  expect_single_terms_rounded_correctly(scaling, spread_);
  expect_single_terms_rounded_correctly(sparse_, sparse_);
  // Every row and column is about half full, but where i = j they meet only once.
  expect_single_terms_rounded_correctly([&](int64_t i, int64_t l) { return l >= 150 + i ? random_.normal() : 0; },
                                        [&](int64_t j, int64_t l) { return l <= 150 + j ? random_.normal() : 0; });
}

// Its values lie between 2 and 3, so plain fp32 makes no error at all, and verify() allows none.
TEST_P(MatmulAccuracy, TheLaplacianOfSmoothDataIsExact) {
  Case<float> test = multiplied(stencil(-2, 1), smooth_);
  verify(test, {.ulps = 0});
}

TEST_P(MatmulAccuracy, SumsOfFewTerms) {
  try_values(stencil(0.9998F, 1e-4F), normal_);
  try_values(sparse_, normal_);
  const Entries peaked = [&](int64_t, int64_t) { return std::exp(8 * random_.normal()); };
  try_values(peaked, smooth_);
  try_values([](int64_t i, int64_t l) { return std::exp(-0.01F * (l - 7 * i) * (l - 7 * i)); }, smooth_);
}

// In the next three tests, plain fp32 adds the large term last or nearly so, and rounds only a few times at its size.
TEST_P(MatmulAccuracy, ALargeLastColumn) {
  for (const int64_t last : {shape_.k - 1, int64_t{150}, int64_t{160}}) {  // The one at 160 is alone in its step.
    const auto ending = [&](int64_t i, int64_t l) { return positive_(i, l) * (l < last ? 1 : l == last ? 1e6F : 0); };
    try_values(ending, positive_);
  }
}

// Too small a factor for packing to notice, but it is in both operands, and the terms after it are all cut one way.
TEST_P(MatmulAccuracy, ALargerColumnAndRowNearTheEnd) {
  shape_.k = 256;
  for (const int64_t place : {192, 239, 247}) {
    const auto values = [&](int64_t i, int64_t l) { return (0.5F + positive_(i, l)) * (l == place ? 30 : 1); };
    try_values(values, values);
  }
}

TEST_P(MatmulAccuracy, ADominantDiagonal) {
  const auto triangle = [&](const Entries& values, int64_t width) {
    return [=](int64_t row, int64_t l) {
      const int64_t before = 20 + row - l;
      return values(row, l) * (before == 0 ? 65536 : before > 0 && before <= width ? 1 : 0);
    };
  };
  shape_.k = shape_.m + 30;
  try_values(triangle(positive_, shape_.k), smooth_);
  try_values(smooth_, triangle(positive_, shape_.k));
  try_values(triangle(normal_, shape_.k), triangle(normal_, shape_.k));
  try_values(triangle(positive_, 1), smooth_);
  try_values(triangle([&](int64_t i, int64_t l) { return positive_(i, l) * 1e-25F; }, shape_.k), smooth_);
  // The large terms come from A, and it is B that ends after them.
  try_values([&](int64_t i, int64_t l) { return smooth_(i, l) * (l % 16 == 15 ? 65536 : 1); },
             [&](int64_t j, int64_t l) { return l / 16 == j % 2 ? smooth_(j, l) : 0; });
}

// The rows of a strip, and the groups of a tile's columns, need their exact products in different steps.
TEST_P(MatmulAccuracy, DominantEndsAtScatteredPlaces) {
  shape_ = {40, 150, 600};
  const Entries ragged = [&](int64_t row, int64_t l) {
    const int64_t before = row * 211 % shape_.k - l;
    return before == 0 ? 65536 * smooth_(row, l) : before > 0 ? positive_(row, l) : 0;
  };
  try_values(ragged, smooth_);
  try_values(smooth_, ragged);
  shape_ = {21, 2, 4300};  // A warp holds the marks of 4,096 values of k at a time.
  try_values(ragged, smooth_);
}

// The products are nearly a power of two, so plain fp32 hardly rounds. The products of their parts are not.
TEST_P(MatmulAccuracy, AnOrthogonalMatrixOfSigns) {
  shape_ = {20, 20, 2048};
  const Entries hadamard = [](int64_t row, int64_t l) {
    return (std::popcount(static_cast<uint64_t>(row & l)) % 2 == 0 ? 1 : -1) / std::sqrt(2048.0F);
  };
  Case<float> test = multiplied(hadamard, hadamard);
  verify(test, {.ulps = 1});
}

TEST_P(MatmulAccuracy, CosineTransforms) {
  const Entries cosines = [&](int64_t row, int64_t l) {
    return std::cos(std::numbers::pi * (l + 0.5) * (row * 4 + 20) / shape_.k);
  };
  try_values(cosines, smooth_);
  try_values(cosines, cosines);
}

// The terms cancel only in a strip of C, whose scale makes it all that counts. Probes that straddle it see no danger.
TEST_P(MatmulAccuracy, CancellingThatTheProbesMiss) {
  const Entries near_one = [&](int64_t, int64_t) { return 1 + random_.normal() / 1024; };
  shape_ = {500, 20, 256};  // Probes start every 15.6 rows, so none has all of rows 256 to 271.
  try_values(
      [&](int64_t i, int64_t l) {
        return near_one(i, l) * (i / 16 != 16 ? 0x1p-30F : l % 2 == 0 ? 1.0F : -1.0F);
      },
      near_one);
}

TEST_P(MatmulAccuracy, PositiveAndCancellingInputs) {
  try_values(positive_, positive_);
  const Entries near_one = [&](int64_t, int64_t) { return 1 + random_.normal() / 1024; };
  try_values([&](int64_t i, int64_t l) { return near_one(i, l) * (l % 2 == 0 ? 1.0F : -1.0F); }, near_one);
  // Terms that cancel only in the end: the second half of k undoes the first.
  const auto wave = [](int64_t row, int64_t l) { return std::sin(static_cast<float>(row * 1000 + l * l)); };
  try_values(
      [&](int64_t i, int64_t l) { return wave(i, l % 150) * near_one(i, l) * (l / 150 % 2 == 0 ? 1.0F : -1.0F); },
      [&](int64_t j, int64_t l) { return wave(j + 500, l % 75); });
}

// A thread of the kernel for vectors takes every so many terms, which here all have one sign.
TEST_P(MatmulAccuracy, AVectorWhoseTermsCancel) {
  if (GetParam() != Path::Auto) GTEST_SKIP() << "only this path has kernels for vectors";
  // Near a power of two, the plain sum's error would depend on the side to which it drifts.
  const Entries level = [&](int64_t, int64_t) { return 1.2F + random_.normal() / 1024; };
  const Entries alternating = [&](int64_t i, int64_t l) { return level(i, l) * (l % 2 == 0 ? 1.0F : -1.0F); };
  for (const Shape& shape : {Shape{1, 256, 1024}, {256, 1, 1024}}) {
    shape_ = shape;
    try_values(alternating, level);
  }
}

TEST_P(MatmulAccuracy, SpreadExponents) {
  try_values(spread_, spread_);
  const Entries by_row = [&](int64_t row, int64_t) { return std::ldexp(random_.normal(), row * 7 % 100 - 50); };
  try_values(by_row, by_row);
}

// Here the elements that are smallest in their row decide the result.
TEST_P(MatmulAccuracy, SmallElementsKeepTheirPrecision) {
  const Entries identity = [](int64_t j, int64_t l) { return j == l ? 1.0F : 0.0F; };
  try_values(spread_, identity);
  try_values(identity, spread_);
  const auto ramp = [&](int sign) {
    return [&, sign](int64_t, int64_t l) { return std::ldexp(random_.normal(), sign * (l % 61 - 30)); };
  };
  try_values(ramp(1), ramp(-1), 0.5F);
}

TEST_P(MatmulAccuracy, DenormalAndHugeInputs) {
  try_values(normal_times(0x1p-135F), normal_times(0x1p100F));
  try_values(normal_times(0x1p120F), normal_times(0x1p-70F));
  try_values(normal_times(0x1p-135F), normal_times(0x1p60F));
  try_values(normal_times(0x1p-55F), normal_times(0x1p-55F));
  try_values(normal_times(0), spread_);
}

// Three parts can hold these only if one operand is scaled down, which must not cost it its smallest elements.
TEST_P(MatmulAccuracy, OperandsAtOppositeEndsOfTheRange) {
  const auto between = [&](int least, int most) -> Entries {
    return [=, this](int64_t, int64_t) {
      return std::ldexp(1 + std::abs(random_.normal()) / 8, random_.between(least, most));
    };
  };
  try_values(between(-149, 0), between(90, 110));
  try_values([&](int64_t i, int64_t l) { return i == l ? FLT_MAX : random_.normal(); }, between(-149, -120));
  // The small elements of B alone make up the sums.
  const auto apart = [&](int64_t, int64_t l) { return std::ldexp(random_.normal(), l == 0 ? 110 : -112); };
  try_values([&](int64_t, int64_t l) { return l == 0 ? 0 : l == 1 ? 0x1p-149F : random_.normal(); }, apart);
}

// With beta, a part of C that was written twice would show.
TEST_P(MatmulAccuracy, InfinityAndNanSpreadAsInPlainArithmetic) {
  try_values(
      [&](int64_t i, int64_t l) { return i == 3 && l == 7      ? INFINITY
                                         : i == 35 && l == 200 ? NAN
                                                               : random_.normal(); },
      normal_, 2);
  try_values(normal_, [&](int64_t j, int64_t l) { return j == 5 && l % 128 == 9 ? -INFINITY : random_.normal(); }, 2);
  // Zero times infinity is NaN, even where a whole step of A is zero.
  try_values([&](int64_t, int64_t l) { return l < 16 ? random_.normal() : 0; },
             [&](int64_t j, int64_t l) { return j == 5 && l == 100 ? INFINITY : random_.normal(); });
}

}  // namespace
}  // namespace warpwise::kernels
