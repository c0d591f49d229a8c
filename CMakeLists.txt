cmake_minimum_required(VERSION 3.22)
project(winnow VERSION 0.1.0 LANGUAGES CXX)

option(WINNOW_CUDA "Use a CUDA compiler when there is one" ON)
option(WINNOW_TESTS "Define the targets `tests` and `benchmarks`, which are built on request" ON)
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
include(cmake/Dependencies.cmake)

# Sources are found by folder, so that a new strategy is one file and no other edit.
function(winnow_sources variable)
  list(TRANSFORM ARGN APPEND /*.cc)
  file(GLOB_RECURSE found CONFIGURE_DEPENDS ${ARGN})
  set(${variable} ${found} PARENT_SCOPE)
endfunction()

# The folders that need no LibTorch.
winnow_sources(base_sources io text report)
add_library(winnow_base OBJECT ${base_sources})
target_include_directories(winnow_base PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(winnow_base PUBLIC
  absl::strings absl::str_format absl::flat_hash_map absl::flat_hash_set absl::time
  nlohmann_json::nlohmann_json PkgConfig::Oniguruma PkgConfig::Utf8proc CURL::libcurl
  OpenSSL::Crypto Threads::Threads ${CMAKE_DL_LIBS})

if(WINNOW_TESTS)
  enable_testing()
  add_subdirectory(tests EXCLUDE_FROM_ALL)
endif()
