// A thread's unit in packing: 16 consecutive values of k in one row. With neighbouring threads on neighbouring rows,
// that uses whole sectors whichever dimension is contiguous, and needs no shared memory to transpose.
#pragma once

#include "common/run.cuh"
#include "matmul/hopper/layout.h"
#include "matmul/hopper/ptx.cuh"

namespace warpwise::kernels::hopper {

constexpr int kPieceLength = 16;

template <class T>
using Piece = T[kPieceLength];

template <int kBy, class T>
__device__ void rotate_if(bool wanted, Piece<T>& piece) {
  Piece<T> before;
#pragma unroll
  for (int i = 0; i < kPieceLength; ++i) before[i] = piece[i];
#pragma unroll
  for (int i = 0; i < kPieceLength; ++i)
    piece[i] = wanted ? before[(i + kPieceLength - kBy) % kPieceLength] : before[i];
}

// At any address, three whole vectors lie within a piece. The other four elements come one by one.
template <class T>
__device__ void load_unaligned(const T* from, Piece<T>& piece) {
  constexpr int kLength = Run<T>::kLength, kInVectors = kPieceLength - kLength;
  const int head = -reinterpret_cast<uintptr_t>(from) / sizeof(T) % kLength;
#pragma unroll
  for (int i = 0; i < kInVectors; i += kLength) Run<T>::load(from + head + i).store_some(piece + i, kLength);
#pragma unroll
  for (int i = kInVectors; i < kPieceLength; ++i) piece[i] = from[(head + i) % kPieceLength];
  rotate_if<1>(head % 2 != 0, piece);
  rotate_if<2>(head >= 2, piece);
}

// Whatever lies outside the operand reads as zero.
template <class T>
__device__ void load_piece(const Operand<T>& operand, int64_t row, int64_t k, Piece<T>& piece) {
  constexpr int kLength = Run<T>::kLength;
  const int count = row < operand.rows ? available(k, operand.k, kPieceLength) : 0;
  const T* from = operand.address(row, k);
  if (operand.k_is_contiguous && operand.aligned && count == kPieceLength) {
#pragma unroll
    for (int i = 0; i < kPieceLength; i += kLength) Run<T>::load(from + i).store_some(piece + i, kLength);
  } else if (operand.k_is_contiguous && count == kPieceLength) {
    load_unaligned(from, piece);
  } else {
    const int64_t stride = operand.k_stride();
#pragma unroll
    for (int i = 0; i < kPieceLength; ++i, from += stride) piece[i] = i < count ? load_with_line(from) : T{};
  }
}

}  // namespace warpwise::kernels::hopper
