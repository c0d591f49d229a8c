# A device that has a GPU's rules and the host's memory. With libstand_in.so in LD_PRELOAD, winnow
# takes `--device stand_in`.
add_library(stand_in SHARED device.cc host_aliases.cc memory.cc operand_rules.cc operations.cc)
target_include_directories(stand_in PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(stand_in PUBLIC LibTorch)
# It registers itself, so a program that links it refers to none of its symbols.
target_link_options(stand_in PRIVATE LINKER:--no-undefined INTERFACE LINKER:--no-as-needed)
set_target_properties(stand_in PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
winnow_compile_by_folder(stand_in)
add_dependencies(tests stand_in)

winnow_tests(stand_in_tests stand_in .)
