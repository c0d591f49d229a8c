cmake_minimum_required(VERSION 3.22)
include(cmake/Packages.cmake)
project(winnow VERSION 0.1.0 LANGUAGES CXX)

option(WINNOW_CUDA "Use a CUDA compiler when there is one" ON)
option(WINNOW_PDF "Write figures as PDF too, which needs librsvg" ON)
option(WINNOW_TESTS "Define the targets `tests` and `benchmarks`, which are built on request" ON)
option(WINNOW_UNITY "Compile the files of a folder together, which is several times as fast" ON)
option(WINNOW_WERROR "Treat warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

include(cmake/Compiler.cmake)
include(cmake/Unity.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Arrow.cmake)
include(cmake/LibTorch.cmake)
include(cmake/Cuda.cmake)
include(cmake/Collectives.cmake)

# Sources are found by folder, so that a new strategy is one file and no other edit.
function(winnow_sources variable)
  list(TRANSFORM ARGN APPEND /*.cc)
  file(GLOB_RECURSE found CONFIGURE_DEPENDS ${ARGN})
  set(${variable} ${found} PARENT_SCOPE)
endfunction()

# The folders that need no LibTorch.
winnow_sources(base_sources io hub text report)
add_library(winnow_base OBJECT ${base_sources})
target_include_directories(winnow_base PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(winnow_base PUBLIC
  absl::strings absl::str_format absl::flat_hash_map absl::flat_hash_set absl::time
  nlohmann_json::nlohmann_json PkgConfig::Oniguruma PkgConfig::Utf8proc PkgConfig::Yaml
  CURL::libcurl OpenSSL::Crypto ZLIB::ZLIB Arrow Threads::Threads ${CMAKE_DL_LIBS})
if(WINNOW_PDF)
  target_link_libraries(winnow_base PRIVATE PkgConfig::Rsvg)
  set_source_files_properties(report/paper/pdf.cc PROPERTIES COMPILE_DEFINITIONS WINNOW_WITH_PDF)
endif()
target_precompile_headers(winnow_base PRIVATE
  <algorithm> <filesystem> <functional> <map> <set> <sstream> <nlohmann/json.hpp>)
winnow_compile_by_folder(winnow_base)
set_source_files_properties(
  io/readers/arrow.cc io/readers/batch_reader.cc io/readers/byte_stream.cc io/readers/csv.cc
  io/readers/parquet.cc PROPERTIES COMPILE_OPTIONS "-isystem;${WINNOW_ARROW_DIR}/include")
set_source_files_properties(io/build.cc PROPERTIES
                            COMPILE_DEFINITIONS WINNOW_VERSION="${PROJECT_VERSION}")

# The CPU kernels keep their sums in arrays of vectors, which need -O3 to become registers and
# which the instruction sets of scalable width cannot have. GCC's expression replacement makes it
# spill them. A multiply and an add are fused only where the source says so.
winnow_sources(kernel_sources ops/cpu)
add_library(winnow_cpu_kernels OBJECT ${kernel_sources})
target_include_directories(winnow_cpu_kernels PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(winnow_cpu_kernels PUBLIC PkgConfig::Highway)
target_compile_options(winnow_cpu_kernels PRIVATE -O3 -ffp-contract=off
                       $<$<CXX_COMPILER_ID:GNU>:-fno-tree-ter>)
target_compile_definitions(winnow_cpu_kernels PRIVATE
  "HWY_DISABLED_TARGETS=(HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV)")

# One shared library: static linking would drop the self-registering files.
winnow_sources(tensor_sources ops distributed checkpoint model engine calibration strategy pruning
                              merging repair eval experiments commands)
list(REMOVE_ITEM tensor_sources ${kernel_sources})
add_library(winnow SHARED ${tensor_sources})
target_link_libraries(winnow PUBLIC winnow_base LibTorch PRIVATE winnow_cpu_kernels)
# at::parallel_for is a template on OpenMP. The runtime that gets loaded is LibTorch's own.
target_compile_options(winnow PRIVATE -fopenmp)
target_link_options(winnow PRIVATE -fopenmp LINKER:--no-undefined)
target_precompile_headers(winnow PRIVATE ops/tensor.h <nlohmann/json.hpp> <filesystem>)
winnow_compile_by_folder(winnow)

if(WINNOW_WITH_CUDA)
  file(GLOB cuda_sources CONFIGURE_DEPENDS cuda/*.cu)
  add_library(winnow_cuda_kernels OBJECT ${cuda_sources})
  target_include_directories(winnow_cuda_kernels PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(winnow PRIVATE winnow_cuda_kernels)
endif()

# The benchmarks print through it too.
add_library(winnow_terminal OBJECT cli/terminal_reporter.cc)
target_include_directories(winnow_terminal PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(winnow_terminal PRIVATE absl::str_format)

# The command line is the program's and the Python module's. Nothing in it is hot, and CLI11 is slow
# to optimise.
winnow_sources(cli_sources cli)
set(process_sources ${cli_sources})
list(FILTER process_sources INCLUDE REGEX "/(main|thread_waiting)\\.cc$")
list(FILTER cli_sources EXCLUDE REGEX "/(main|thread_waiting|terminal_reporter)\\.cc$")
add_library(winnow_program OBJECT ${cli_sources})
target_link_libraries(winnow_program PRIVATE winnow CLI11::CLI11)
target_compile_options(winnow_program PRIVATE -O0)
winnow_compile_by_folder(winnow_program)
add_executable(winnow_cli ${process_sources})
set_target_properties(winnow_cli PROPERTIES OUTPUT_NAME winnow)
target_link_libraries(winnow_cli PRIVATE winnow winnow_program winnow_terminal)

include(cmake/Version.cmake)
include(cmake/Install.cmake)
add_subdirectory(python)

if(WINNOW_TESTS)
  enable_testing()
  add_subdirectory(tests EXCLUDE_FROM_ALL)
  add_subdirectory(bench EXCLUDE_FROM_ALL)
  add_subdirectory(fuzz EXCLUDE_FROM_ALL)
endif()
