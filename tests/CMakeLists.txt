find_package(GTest REQUIRED)
add_custom_target(tests)

# Every *_test.cc of the given folders goes into one GoogleTest program.
function(winnow_tests name library)
  winnow_sources(sources ${ARGN})
  list(FILTER sources INCLUDE REGEX "_test\\.cc$")
  add_executable(${name} ${sources})
  target_link_libraries(${name} PRIVATE ${library} GTest::gmock GTest::gtest_main)
  target_compile_definitions(${name} PRIVATE WINNOW_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  target_compile_options(${name} PRIVATE -O0)  # halves the time to compile
  winnow_compile_by_folder(${name})
  add_dependencies(tests ${name})
  add_test(NAME ${name} COMMAND ${name} --gtest_brief=1)
endfunction()

# The Python tests use the module, and for what it leaves out an extension of their own.
add_dependencies(tests python)
if(TARGET _core)
  winnow_sources(sources internals)
  winnow_extension(winnow_internals ${PROJECT_BINARY_DIR}/python ${sources})
  add_dependencies(tests winnow_internals)
endif()

winnow_tests(base_tests winnow_base io hub text report)

winnow_tests(tensor_tests winnow ops checkpoint model engine calibration strategy pruning merging
             eval experiments commands)
target_link_libraries(tensor_tests PRIVATE PkgConfig::Highway)
target_precompile_headers(tensor_tests PRIVATE ../ops/tensor.h <nlohmann/json.hpp> <gmock/gmock.h>)

add_subdirectory(stand_in)

add_library(small_disk SHARED support/small_disk.cc)
target_link_libraries(small_disk PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(small_disk PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_dependencies(tests small_disk)

# The host half of the CUDA kernels needs neither a GPU nor the toolkit.
add_library(sanitized INTERFACE)
target_include_directories(sanitized INTERFACE ${PROJECT_SOURCE_DIR})
target_compile_options(sanitized INTERFACE -fsanitize=address,undefined -fno-sanitize-recover=all)
target_link_options(sanitized INTERFACE -fsanitize=address,undefined)
winnow_tests(cuda_host_tests sanitized cuda)

if(WINNOW_WITH_CUDA)
  add_subdirectory(mock_cuda)
endif()
