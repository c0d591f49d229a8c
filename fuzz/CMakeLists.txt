# The libFuzzer programs, which need clang. Each compiles only the sources that its parser needs.

add_compile_options(-O1 -gline-tables-only -fsanitize=fuzzer-no-link,address,undefined
                    -fno-sanitize-recover=all)
add_compile_definitions(FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION _GLIBCXX_ASSERTIONS
                        WINNOW_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
include_directories(${PROJECT_SOURCE_DIR})
link_libraries(absl::strings absl::str_format absl::flat_hash_map absl::flat_hash_set absl::time
               nlohmann_json::nlohmann_json)

if(NOT CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  # Never built: it puts this folder's own files into compile_commands.json, for clang-tidy.
  winnow_sources(sources .)
  add_library(fuzz_sources OBJECT ${sources})
  target_link_libraries(fuzz_sources PRIVATE LibTorch)
  return()
endif()

# The sources are patterns from the repository's root.
function(fuzz_library name)
  list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/)
  file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
  add_library(${name} OBJECT ${sources})
endfunction()

fuzz_library(fuzz_io io/context.cc io/error.cc io/files.cc io/json.cc io/lfs_pointer.cc
             io/progress.cc io/python_json.cc io/utf8.cc)
target_link_libraries(fuzz_io PUBLIC PkgConfig::Utf8proc)
fuzz_library(fuzz_jinja text/jinja/*.cc)
target_link_libraries(fuzz_jinja PUBLIC PkgConfig::Oniguruma PkgConfig::Utf8proc)
fuzz_library(fuzz_tokenizer text/pattern.cc text/tokenizer.cc text/tokenizer/*.cc)
target_link_libraries(fuzz_tokenizer PUBLIC PkgConfig::Oniguruma PkgConfig::Utf8proc)

# A plan is checked against a config, and may take experts from the checkpoint beside it.
fuzz_library(fuzz_checkpoint
  checkpoint/*.cc checkpoint/family/*.cc checkpoint/family/rows/*.cc checkpoint/format/*.cc
  checkpoint/format/codecs/*.cc checkpoint/format/schemes/*.cc checkpoint/plan/narrow_forms.cc
  checkpoint/plan/plan.cc checkpoint/plan/plan_file.cc model/blocks/*.cc model/parts/*.cc
  ops/fp4.cc ops/fp8.cc ops/integer_matrix.cc ops/mxfp4.cc ops/parallel.cc ops/runtime.cc
  ops/upload.cc
  hub/repository.cc io/atomic_output.cc io/cgroup.cc io/file_stamp.cc io/hash.cc io/hash_cache.cc
  io/host_memory.cc io/units.cc)
target_link_libraries(fuzz_checkpoint PUBLIC LibTorch OpenSSL::Crypto)
# The blocks only read their part of the config here, so the kernels that they call are left out.
target_link_options(fuzz_checkpoint INTERFACE -no-pie LINKER:--unresolved-symbols=ignore-all)
target_precompile_headers(fuzz_checkpoint PRIVATE ../ops/tensor.h <nlohmann/json.hpp> <filesystem>)

fuzz_library(fuzz_gguf checkpoint/gguf/*.cc io/atomic_output.cc io/hash.cc io/units.cc)
target_link_libraries(fuzz_gguf PUBLIC OpenSSL::Crypto)

add_library(fuzz_parts OBJECT parts.cc)
add_library(fuzz_json_mutator OBJECT json_mutator.cc)

function(fuzzer name)
  add_executable(${name}_fuzzer ${name}_fuzzer.cc)
  target_link_libraries(${name}_fuzzer PRIVATE ${ARGN} fuzz_io)
  target_link_options(${name}_fuzzer PRIVATE -fsanitize=fuzzer,address,undefined)
endfunction()

fuzzer(jinja fuzz_jinja)
fuzzer(tokenizer fuzz_tokenizer fuzz_parts fuzz_json_mutator)
fuzzer(safetensors fuzz_checkpoint fuzz_parts fuzz_json_mutator)
fuzzer(gguf fuzz_gguf fuzz_parts)
fuzzer(plan fuzz_checkpoint fuzz_parts fuzz_json_mutator)
