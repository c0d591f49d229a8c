find_package(benchmark REQUIRED)

winnow_sources(sources .)
add_executable(winnow_bench ${sources})
target_link_libraries(winnow_bench PRIVATE winnow benchmark::benchmark CLI11::CLI11)
target_compile_options(winnow_bench PRIVATE -O0)  # all that is timed is in the library
target_precompile_headers(winnow_bench PRIVATE ../ops/tensor.h <nlohmann/json.hpp>)
add_custom_target(benchmarks DEPENDS winnow_bench)
