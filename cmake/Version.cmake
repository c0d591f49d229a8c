# Gives cli/version.cc what only the build knows. It stays out of the library, whose hash decides
# whether a run's stages are reused.

set(generated ${PROJECT_BINARY_DIR}/generated)
set(write_commit ${CMAKE_COMMAND} -DSOURCE=${PROJECT_SOURCE_DIR} -DOUTPUT=${generated}/commit.h
                 -P ${PROJECT_SOURCE_DIR}/cmake/Commit.cmake)
execute_process(COMMAND ${write_commit})  # clang-tidy needs it before any build
add_custom_target(winnow_commit COMMAND ${write_commit} BYPRODUCTS ${generated}/commit.h
                  COMMENT "Reading the commit" VERBATIM)
add_dependencies(winnow_program winnow_commit)
set_source_files_properties(cli/version.cc PROPERTIES INCLUDE_DIRECTORIES ${generated}
                            COMPILE_DEFINITIONS "WINNOW_CUDA_STATE=\"${WINNOW_CUDA_STATE}\"")
