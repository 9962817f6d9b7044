add_library(test_machine STATIC machine.cpp)
target_compile_options(test_machine PRIVATE -O0)
target_include_directories(test_machine PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(test_machine PUBLIC warpwise_jit)

warpwise_test(engine_test
  SOURCES faults_test.cpp lowering_test.cpp memory_test.cpp threads_test.cpp
  LIBRARIES test_machine)
# The same again with the handlers that the oldest processors get.
add_test(NAME engine_test_baseline COMMAND engine_test)
set_tests_properties(engine_test_baseline PROPERTIES ENVIRONMENT WARPWISE_SIMD=baseline)

# Small pieces of PTX, each with what it gave on an H100.
add_executable(snippets snippets/main.cpp)
set_target_properties(snippets PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_compile_options(snippets PRIVATE -O0)
target_link_libraries(snippets PRIVATE tools_common)
add_dependencies(unit_tests snippets)
file(GLOB recordings CONFIGURE_DEPENDS snippets/*.txt)
foreach(recording IN LISTS recordings)
  cmake_path(GET recording STEM name)
  add_test(NAME conformance_snippets_${name} COMMAND snippets compare ${recording})
  set_tests_properties(conformance_snippets_${name} PROPERTIES TIMEOUT 600 LABELS unit ENVIRONMENT LD_LIBRARY_PATH=)
endforeach()
