# Through the command, these take a real GPU if there is one, and the virtual one otherwise.
add_executable(kernels_test
  matmul_accuracy_test.cpp matmul_direct_test.cpp matmul_test.cpp memory_bound_test.cpp scratch_test.cpp)
set_target_properties(kernels_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_compile_options(kernels_test PRIVATE -O0)
target_include_directories(kernels_test PRIVATE ${PROJECT_SOURCE_DIR}/tests ${PROJECT_SOURCE_DIR}/kernels/src)
target_link_libraries(kernels_test PRIVATE warpwise::kernels GTest::gtest_main)
add_test(NAME kernels_test COMMAND warpwise_command run $<TARGET_FILE:kernels_test>)
add_test(NAME kernels_test_sm_75 COMMAND warpwise_command run --gpu t4 $<TARGET_FILE:kernels_test>)
add_test(NAME kernels_test_checked COMMAND warpwise_command check --ignore api-error $<TARGET_FILE:kernels_test>)
set_tests_properties(kernels_test kernels_test_sm_75 kernels_test_checked PROPERTIES TIMEOUT 600)

add_test(NAME kernels_configure_alone COMMAND ${CMAKE_COMMAND} -S ${PROJECT_SOURCE_DIR}/kernels
  -B ${CMAKE_CURRENT_BINARY_DIR}/alone -G ${CMAKE_GENERATOR} -DWARPWISE_NVCC=${WARPWISE_NVCC})
