# Most of a file's time in the compiler goes to the templates of LibTorch and nlohmann/json, which are
# the same in every file. So the files of a folder are compiled as one, and their private names must
# differ. CMake still compiles a file by itself if it has flags of its own.

# Users add files to the first of these, under any names. In the others, names repeat by design.
set(winnow_folders_apart
  pruning merging repair calibration/statistics eval/checkers eval/metrics
  text/jinja tests/text)

function(winnow_compile_by_folder target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${WINNOW_UNITY} UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source OUTPUT_VARIABLE folder)
    cmake_path(GET folder PARENT_PATH folder)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    if(NOT folder IN_LIST winnow_folders_apart)
      string(MAKE_C_IDENTIFIER ${folder} group)
      set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
    endif()
  endforeach()
  # GCC takes a source that another one includes for a header, where private types are suspect.
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage>)
endfunction()
