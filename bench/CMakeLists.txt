find_package(benchmark REQUIRED)

winnow_sources(sources .)
add_executable(winnow_bench ${sources})
target_link_libraries(winnow_bench PRIVATE winnow benchmark::benchmark)
add_custom_target(benchmarks DEPENDS winnow_bench)
