// How direct.cu brings its operands into shared memory: by asynchronous copies of vectors, without transposing them.
//
// Copies of single floats would take four times as long. So an unaligned line is copied from the 16-byte boundary
// before it, and lies shifted by as much in shared memory. Lines that are four apart have the same shift.
#pragma once

#include "matmul/direct/division.h"
#include "matmul/hopper/ptx.cuh"

namespace warpwise::kernels::direct {

// An operand, and how some of the copying threads share its panels. Each has one vector in every so many lines.
struct Source {
  Source(const Operand<float>& from, const Panel& layout, int depth, int place_in_stage, int first_warp, int warps)
      : data(from.data),
        ld(from.ld),
        stored_rows(from.k_is_contiguous ? from.rows : from.k),
        stored_length(from.k_is_contiguous ? from.k : from.rows),
        k_is_contiguous(from.k_is_contiguous),
        has_gaps(!from.aligned && (!is_aligned(data, kVectorBytes) || ld != stored_length)),
        panel(layout),
        panel_at(place_in_stage),
        first_thread(first_warp * kWarpSize),
        line_threads(panel.vectors_per_line(from.aligned)),
        lines_apart(warps * kWarpSize / line_threads.value),
        targets_apart(lines_apart.value * panel.pitch * sizeof(float)),
        sources_apart(lines_apart.value * ld * sizeof(float)),
        panels_apart(depth * (k_is_contiguous ? 1 : ld) * sizeof(float)) {}

  // In bytes of a stage.
  __device__ int row_stride() const { return (k_is_contiguous ? panel.pitch : 1) * sizeof(float); }
  __device__ int k_stride() const { return (k_is_contiguous ? 1 : panel.pitch) * sizeof(float); }
  __device__ int place_of(int row, int k) const {
    const unsigned shift = reinterpret_cast<uintptr_t>(data + (k_is_contiguous ? row : k) * ld) % kVectorBytes;
    return panel_at + row * row_stride() + k * k_stride() + shift;
  }

  const float* data;
  int64_t ld, stored_rows, stored_length;
  bool k_is_contiguous;
  bool has_gaps;  // Whether the floats before a stored row may not be the operand's, and so must not be read.
  Panel panel;
  int panel_at, first_thread;
  Divisor line_threads, lines_apart;
  int targets_apart;  // These three are in bytes.
  int64_t sources_apart, panels_apart;
};

// One thread's part in copying consecutive panels. Whatever lies outside the operand becomes zero.
class PanelCopier {
 public:
  __device__ PanelCopier(const Source& source, int64_t first_row, int64_t first_k) : source_(source) {
    const unsigned thread = threadIdx.x - source.first_thread;
    const int line = thread / source.line_threads, place = thread % source.line_threads * kQuad;
    const int64_t first_line = source.k_is_contiguous ? first_row : first_k;
    const int64_t first_float = source.k_is_contiguous ? first_k : first_row;
    next_ = reinterpret_cast<uintptr_t>(source.data + (first_line + line) * source.ld + first_float + place);
    target_ = source.panel_at + (line * source.panel.pitch + place) * sizeof(float);
    lines_ = line < static_cast<int>(source.lines_apart.value) ? source.panel.lines - line : 0;
    filled_ = static_cast<int>(at_most(source.stored_rows - first_line, INT32_MAX)) - line;
    room_ = static_cast<int>(at_most(source.stored_length - first_float, INT32_MAX));
    place_ = place;
    after_gap_ = source.has_gaps && first_float == 0;
  }

  __device__ void copy(uint32_t stage) {
    if (after_gap_ && place_ == 0) {
#pragma unroll 1
      for (int line = 0; line < lines_; line += source_.lines_apart.value) copy_floats(stage, line);
    } else if (room_ >= static_cast<int>(source_.line_threads.value) * kQuad) {
      for_each_line(stage, [&](uint32_t to, uintptr_t from, int line) {
        hopper::copy_async(to, boundary(from), line < lines_, line >= filled_);
      });
    } else {
      // compute-sanitizer takes part of a vector for all of it, and so would see a read past the operand's end.
      const int last = filled_ - 1;
      for_each_line(stage, [&](uint32_t to, uintptr_t from, int line) {
        const int bytes =
            ::max(0, ::min((room_ - place_) * int{sizeof(float)} + int(from % kVectorBytes), kVectorBytes));
        hopper::copy_start_async(to, boundary(from), line < lines_ && line != last, line < last ? bytes : 0);
      });
      if (last >= 0 && last < lines_ && static_cast<unsigned>(last) % source_.lines_apart == 0)
        copy_floats(stage, last);
    }
    next_ += source_.panels_apart;
    if (source_.k_is_contiguous) {
      room_ -= source_.panel.length;
      after_gap_ = false;
    } else {
      filled_ -= source_.panel.lines;
    }
  }

 private:
  __device__ static const float* boundary(uintptr_t address) {
    return reinterpret_cast<const float*>(address - address % kVectorBytes);
  }

  // The thread's vector of one of its lines, without reading anything but the stored row.
  __device__ void copy_floats(uint32_t stage, int line) const {
    const uintptr_t from = next_ + line * source_.ld * sizeof(float);
    const uint32_t to = stage + target_ + line * source_.panel.pitch * sizeof(float);
    const int first = place_ - static_cast<int>(from % kVectorBytes / sizeof(float));
#pragma unroll
    for (int i = 0; i < kQuad; ++i) {
      const bool is_inside = line < filled_ && first + i >= 0 && first + i < room_;
      hopper::copy_float_async(to + i * sizeof(float), boundary(from) + i, !is_inside);
    }
  }

  // It goes on to a multiple of four lines.
  template <class Copy>
  __device__ void for_each_line(uint32_t stage, Copy copy) const {
    constexpr int kBatch = 4;
    uintptr_t from = next_;
    uint32_t to = stage + target_;
#pragma unroll 1
    for (int line = 0; line < lines_;) {
#pragma unroll
      for (int i = 0; i < kBatch; ++i) {
        copy(to, from, line);
        line += source_.lines_apart.value;
        from += source_.sources_apart;
        to += source_.targets_apart;
      }
    }
  }

  const Source& source_;
  uintptr_t next_;
  uint32_t target_;
  int lines_, filled_;  // Of the panel and of the operand, from the thread's first line on.
  int room_, place_;    // Floats from the start of a line to the stored row's end, and to the thread's vector.
  bool after_gap_;
};

}  // namespace warpwise::kernels::direct
