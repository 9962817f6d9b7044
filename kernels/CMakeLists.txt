# The library warpwise::kernels. This folder needs nothing else of Warpwise: configure it alone, or add_subdirectory it.
cmake_minimum_required(VERSION 3.22)
project(warpwise_kernels LANGUAGES CXX)

set(WARPWISE_KERNELS_CODE sm_90 CACHE STRING "Architectures to assemble in advance; others compile the PTX when loading")
option(WARPWISE_KERNELS_BENCH "Build warpwise-bench, which needs fmt, nlohmann-json and OpenBLAS" OFF)

include(cmake/Toolkit.cmake)
include(cmake/CompileCuda.cmake)

add_library(warpwise_kernels STATIC
  src/common/region.cpp src/common/scratch.cpp src/matmul/direct/division.cpp src/matmul/direct/plan.cpp
  src/matmul/matmul.cpp)
add_library(warpwise::kernels ALIAS warpwise_kernels)
set_target_properties(warpwise_kernels PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_compile_features(warpwise_kernels PRIVATE cxx_std_20)
target_include_directories(warpwise_kernels PUBLIC include PRIVATE src)
target_include_directories(warpwise_kernels SYSTEM PUBLIC ${WARPWISE_CUDA_INCLUDE})
target_link_libraries(warpwise_kernels PUBLIC ${WARPWISE_CUDA_RUNTIME})

add_cuda_sources(warpwise_kernels HEADERS src
  SOURCES src/add.cu src/reduce.cu src/matmul/portable.cu src/matmul/shallow.cu src/transpose/transpose.cu)
add_cuda_sources(warpwise_kernels HEADERS src SM_90A
  SOURCES src/matmul/direct/direct.cu src/matmul/hopper/hopper.cu src/matmul/hopper/matvec.cu
          src/matmul/hopper/slices.cu)

if(WARPWISE_KERNELS_BENCH)
  add_subdirectory(bench)
endif()
