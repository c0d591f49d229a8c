find_package(benchmark REQUIRED)

winnow_sources(sources .)
list(FILTER sources EXCLUDE REGEX "_timer\\.cc$")
add_executable(winnow_bench ${sources})
target_link_libraries(winnow_bench PRIVATE winnow winnow_terminal benchmark::benchmark CLI11::CLI11)
target_compile_options(winnow_bench PRIVATE -O0)  # all that is timed is in the library
target_precompile_headers(winnow_bench PRIVATE ../ops/tensor.h <nlohmann/json.hpp>)
winnow_compile_by_folder(winnow_bench)

add_executable(tokenizer_timer tokenizer_timer.cc)
target_link_libraries(tokenizer_timer PRIVATE winnow_base)

add_executable(swaps_timer swaps_timer.cc)
target_link_libraries(swaps_timer PRIVATE winnow)
target_compile_options(swaps_timer PRIVATE -O0)

add_custom_target(benchmarks DEPENDS winnow_bench tokenizer_timer swaps_timer)
