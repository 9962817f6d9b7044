add_library(warpwise_engine STATIC
  address_space.cpp
  calls.cpp
  cluster.cpp
  float_format.cpp
  grid.cpp
  guarded_allocator.cpp
  image.cpp
  interpreter.cpp
  kernel.cpp
  observer.cpp
  range_allocator.cpp
  rendezvous.cpp
  simd.cpp
  warp.cpp
  isa/approximate.cpp
  isa/async_copy.cpp
  isa/atomic.cpp
  isa/binder.cpp
  isa/bits.cpp
  isa/bulk_copy.cpp
  isa/collective.cpp
  isa/compare.cpp
  isa/control.cpp
  isa/convert.cpp
  isa/float.cpp
  isa/half.cpp
  isa/integer.cpp
  isa/matrix.cpp
  isa/matrix_transfer.cpp
  isa/mbarrier.cpp
  isa/meanings.cpp
  isa/memory.cpp
  isa/move.cpp
  isa/opcodes.cpp
  isa/places.cpp
  isa/special_registers.cpp
  isa/surface.cpp
  isa/synchronise.cpp
  isa/tensor_copy.cpp
  isa/tensor_map.cpp
  isa/texture.cpp
  isa/video.cpp
  isa/warpgroup.cpp
  lower/allocate_registers.cpp
  lower/assemble.cpp
  lower/hoist_invariants.cpp
  lower/index_accesses.cpp
  lower/lower.cpp
  lower/mark_unset_registers.cpp
  lower/names.cpp
  lower/order_blocks.cpp
  lower/simplify.cpp
  lower/translate.cpp
  tensor/layout.cpp
  tensor/product.cpp
  texture/cube.cpp
  texture/filter.cpp
  texture/format.cpp
  texture/image.cpp
  texture/surface.cpp
  texture/table.cpp
  texture/texture.cpp)
# Registers are raw bytes that instructions read as they please. The compiler must fuse nothing by itself, and can
# only vectorise float code that owes neither errno nor exception flags.
target_compile_options(warpwise_engine PUBLIC -fno-strict-aliasing -ffp-contract=off -fno-math-errno -fno-trapping-math)
target_compile_options(warpwise_engine PRIVATE $<$<CONFIG:Release>:-O3>)
target_link_libraries(warpwise_engine PUBLIC warpwise_ptx PRIVATE warpwise_support fmt::fmt Threads::Threads)
precompile_standard_headers(warpwise_engine <fmt/core.h>)
