#pragma once

#include <cblas.h>

#include <tuple>
#include <type_traits>

#include "api/cublas/operands.h"

namespace warpwise::blas {

// OpenBLAS takes a complex scalar by its address.
template <class T>
auto passed(const T& argument) {
  if constexpr (std::is_same_v<T, Complex> || std::is_same_v<T, DoubleComplex>) {
    return &argument;
  } else {
    return argument;
  }
}

// Calls the one of OpenBLAS's S, D, C and Z routines that is for T, on matrices stored by columns.
template <class T, auto... kRoutines, class... Argument>
void openblas(const Argument&... arguments) {
  constexpr size_t kIndex = (kIsComplex<T> ? 2 : 0) + (std::is_same_v<Real<T>, double> ? 1 : 0);
  std::get<kIndex>(std::tuple(kRoutines...))(CblasColMajor, passed(arguments)...);
}

inline CBLAS_TRANSPOSE transposition(cublasOperation_t operation) {
  return operation == CUBLAS_OP_N ? CblasNoTrans : operation == CUBLAS_OP_T ? CblasTrans : CblasConjTrans;
}

inline CBLAS_UPLO triangle(cublasFillMode_t fill) {
  require(fill == CUBLAS_FILL_MODE_LOWER || fill == CUBLAS_FILL_MODE_UPPER, "the triangle is neither upper nor lower");
  return fill == CUBLAS_FILL_MODE_LOWER ? CblasLower : CblasUpper;
}

inline CBLAS_SIDE side_of(cublasSideMode_t side) {
  require(side == CUBLAS_SIDE_LEFT || side == CUBLAS_SIDE_RIGHT, "the side is neither left nor right");
  return side == CUBLAS_SIDE_LEFT ? CblasLeft : CblasRight;
}

inline void require_step(int64_t step) {
  require(step != 0, "a step is zero");
  require(step >= -INT_MAX && step <= INT_MAX, "a step is beyond 2^31 - 1", cudaErrorNotSupported);
}

// OpenBLAS takes a vector by its lowest address, whichever way it runs.
template <class T>
T* locate_steps(T* x, int64_t n, int64_t step) {
  return locate(x, 1, n, std::abs(step));
}

template <class T>
void general_product(cublasOperation_t on_a, cublasOperation_t on_b, int64_t m, int64_t n, int64_t k, T alpha,
                     const T* a, int64_t lda, const T* b, int64_t ldb, T beta, T* c, int64_t ldc) {
  openblas<T, cblas_sgemm, cblas_dgemm, cblas_cgemm, cblas_zgemm>(transposition(on_a), transposition(on_b), m, n, k,
                                                                  alpha, a, lda, b, ldb, beta, c, ldc);
}

}  // namespace warpwise::blas
