# The package winnow_moe. The target `python` puts it into python/ of the build folder, with links to
# its sources, and a wheel installs it.

# The Python that has this PyTorch, if it is in an environment's usual place.
cmake_path(SET beside_torch NORMALIZE ${WINNOW_TORCH_DIR}/../../../../bin/python3)
if(NOT Python_EXECUTABLE AND EXISTS ${beside_torch})
  set(Python_EXECUTABLE ${beside_torch})
endif()
find_package(Python 3.10 QUIET COMPONENTS Interpreter Development.Module)
if(NOT Python_FOUND AND SKBUILD)
  winnow_ask_for("it found no Python.h" Python)
elseif(NOT Python_FOUND OR NOT EXISTS ${torch_lib}/libtorch_python.so)
  set(reason "The Python module needs Python's headers (python3-dev), and PyTorch and not only LibTorch")
  add_custom_target(python COMMAND ${CMAKE_COMMAND} -E echo "${reason}" COMMAND false VERBATIM)
  return()
endif()

set(package ${PROJECT_BINARY_DIR}/python)

# What any extension needs to call the library. pybind11 is the copy that PyTorch carries, since its
# casters are compiled against that. Nothing here is optimised: the work is the library's.
set(call_sources core/call.cc core/casters.cc core/errors.cc)
list(TRANSFORM call_sources PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
add_library(winnow_python_calls OBJECT EXCLUDE_FROM_ALL ${call_sources})
target_link_libraries(winnow_python_calls PUBLIC winnow Python::Module ${torch_lib}/libtorch_python.so)
target_compile_options(winnow_python_calls PUBLIC -O0 -fvisibility=hidden)
target_precompile_headers(winnow_python_calls PRIVATE core/casters.h)
winnow_compile_by_folder(winnow_python_calls)
set(WINNOW_EXTENSION_SUFFIX .${Python_SOABI}.so CACHE INTERNAL "")

function(winnow_extension name folder)
  add_library(${name} MODULE ${ARGN})
  set(exported ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/exported.map)
  target_link_libraries(${name} PRIVATE winnow_python_calls)
  target_link_options(${name} PRIVATE LINKER:--version-script=${exported})
  target_precompile_headers(${name} REUSE_FROM winnow_python_calls)
  winnow_compile_by_folder(${name})
  set_target_properties(${name} PROPERTIES PREFIX "" SUFFIX ${WINNOW_EXTENSION_SUFFIX} DEFINE_SYMBOL ""
                        LIBRARY_OUTPUT_DIRECTORY ${folder} LINK_DEPENDS ${exported})
endfunction()

winnow_sources(sources core)
list(REMOVE_ITEM sources ${call_sources})
winnow_extension(_core ${package}/winnow_moe ${sources})
target_link_libraries(_core PRIVATE winnow_program winnow_terminal)
add_custom_target(python)
add_dependencies(python _core)

file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
     *.py *.pth winnow_moe/*.py winnow_moe/*.pyi winnow_moe/py.typed)
file(MAKE_DIRECTORY ${package}/winnow_moe)
foreach(file IN LISTS files)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${file} ${package}/${file} SYMBOLIC)
  if(SKBUILD)
    cmake_path(GET file PARENT_PATH folder)
    install(FILES ${file} DESTINATION ${SKBUILD_PLATLIB_DIR}/${folder})
  endif()
endforeach()

if(SKBUILD)
  # From PREFIX/lib/pythonX.Y/site-packages/winnow_moe. `import torch` has loaded LibTorch by then.
  winnow_set_run_path(_core ${CMAKE_INSTALL_PREFIX}/lib/python/site-packages/winnow_moe)
  install(TARGETS _core DESTINATION ${SKBUILD_PLATLIB_DIR}/winnow_moe)
else()
  set_target_properties(_core PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
