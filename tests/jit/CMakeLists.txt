file(STRINGS /proc/cpuinfo has_avx2 REGEX " avx2 " LIMIT_COUNT 1)
if(NOT has_avx2)
  return()
endif()

warpwise_test(jit_test SOURCES batches_test.cpp same_bits_test.cpp tiering_test.cpp LIBRARIES test_machine fmt::fmt)
target_compile_definitions(jit_test PRIVATE WARPWISE_CODEGEN="$<TARGET_FILE:warpwise_codegen>")
# Code for AVX2 has masks, gathers and tables of another kind.
add_test(NAME jit_test_avx2 COMMAND jit_test --gtest_filter=Same*)
set_tests_properties(jit_test_avx2 PROPERTIES TIMEOUT 600 ENVIRONMENT WARPWISE_SIMD=avx2)

# The interpreter's tests again: threads, forward progress and faults.
add_test(NAME jit_engine_test COMMAND engine_test)
set_tests_properties(jit_engine_test PROPERTIES
  TIMEOUT 600 ENVIRONMENT WARPWISE_TEST_CODEGEN=$<TARGET_FILE:warpwise_codegen>)

# The recordings of the H100 again, through compiled code.
function(test_compiled name lanes expected)
  add_test(NAME jit_${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/tests/conformance
    COMMAND ${CMAKE_COMMAND} "-DCOMMAND=${ARGN}" -DEXPECTED=${expected} -P ${CMAKE_CURRENT_SOURCE_DIR}/ExpectCompiled.cmake)
  set_tests_properties(jit_${name} PROPERTIES TIMEOUT 600
    ENVIRONMENT "LD_LIBRARY_PATH=;WARPWISE_JIT_LANES=${lanes};WARPWISE_CACHE=${CMAKE_CURRENT_BINARY_DIR}/cache")
endfunction()

function(test_family name family lanes)
  test_compiled(${name} ${lanes} "" $<TARGET_FILE:sweep> compare ${PROJECT_SOURCE_DIR}/tools/sweep/forms/${family}.txt ${family}.txt)
endfunction()

foreach(family approximate bits compare convert float half integer memory video warp)
  test_family(${family} ${family} 16)
endforeach()
foreach(family approximate memory)
  test_family(scalar_${family} ${family} 1)
endforeach()
test_compiled(kernels 32 "" $<TARGET_FILE:difftest> compare kernels.txt 12)
test_compiled(printing 32 ${PROJECT_SOURCE_DIR}/tests/programs/printing.out $<TARGET_FILE:program_printing>)
foreach(name bulk_copies launch_options)
  test_compiled(${name} 32 ${PROJECT_SOURCE_DIR}/tests/programs/${name}.out $<TARGET_FILE:program_${name}>)
endforeach()

# A positive control: a kernel that uses alloca is not compiled, and the script must notice.
test_compiled(notices_the_interpreter 32 "" $<TARGET_FILE:program_stack_arrays>)
set_tests_properties(jit_notices_the_interpreter PROPERTIES PASS_REGULAR_EXPRESSION "not compiled:.*it uses alloca")

add_test(NAME cli_jit COMMAND ${WARPWISE_PYTEST} -q -p no:cacheprovider ${PROJECT_SOURCE_DIR}/tests/cli/test_jit.py)
set_tests_properties(cli_jit PROPERTIES TIMEOUT 600 ENVIRONMENT
  "WARPWISE_BUILD=${PROJECT_BINARY_DIR};WARPWISE_NVCC=${WARPWISE_NVCC}")
