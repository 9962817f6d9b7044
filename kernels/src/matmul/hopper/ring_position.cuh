#pragma once

#include "matmul/hopper/ptx.cuh"

namespace warpwise::kernels::hopper {

// A thread's way through a ring of stages in shared memory. The main loops wait for every instruction here, so it is
// one shared address, from which all else is a fixed distance away.
class RingPosition {
 public:
  __device__ RingPosition(uint32_t first, uint32_t stride, uint32_t stages)
      : address_(first), first_(first), last_(first + (stages - 1) * stride), stride_(stride) {}

  __device__ uint32_t address() const { return address_; }
  __device__ unsigned lap() const { return lap_; }  // Its parity, which is all that a barrier remembers.

  template <class Stage>
  __device__ Stage& stage() const {
    return at_shared_address<Stage>(address_);
  }

  __device__ void advance() {
    const bool wraps = address_ == last_;
    address_ = wraps ? first_ : address_ + stride_;
    lap_ ^= wraps;
  }

 private:
  uint32_t address_, first_, last_, stride_;
  unsigned lap_ = 0;
};

}  // namespace warpwise::kernels::hopper
