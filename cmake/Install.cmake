# The program, the library, the examples, and the package that plugins build against.

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)
include(cmake/RunPath.cmake)

# The public interface. These include nothing of winnow's but one another.
set(public_headers
  calibration/options.h calibration/registry.h calibration/statistic.h checkpoint/layer_plan.h
  engine/expert_trainer.h io/concat.h io/error.h io/random.h io/token.h
  merging/alignment.h merging/hc_smoe.h merging/linkage.h merging/m_smoe.h merging/merge.h
  model/moe_batch.h model/moe_block.h ops/expert.h ops/routed.h ops/router_rule.h ops/tensor.h
  strategy/data_strategy.h strategy/layer_tasks.h strategy/layer_view.h strategy/model_runner.h
  strategy/answer_metric.h strategy/metric_style.h strategy/neuron_criterion.h strategy/repair.h
  strategy/saliency.h strategy/sample.h strategy/strategy.h strategy/checker.h text/pattern.h)

set(hashes "")
foreach(header IN LISTS public_headers)
  get_filename_component(folder ${header} DIRECTORY)
  install(FILES ${header} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/winnow/${folder})
  file(SHA256 ${PROJECT_SOURCE_DIR}/${header} hash)
  string(APPEND hashes ${hash})
endforeach()

# Headers that have moved stay includable at their released paths.
install(DIRECTORY compat/ DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/winnow)

# A plugin is refused unless it has the library's own stamp.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${public_headers})
string(SHA256 hash ${hashes})
string(SUBSTRING ${hash} 0 12 headers_hash)
set(package ${PROJECT_BINARY_DIR}/package)
configure_file(cmake/stamp.cc.in ${package}/stamp.cc @ONLY)
target_sources(winnow PRIVATE ${package}/stamp.cc)

set(destination ${CMAKE_INSTALL_LIBDIR}/cmake/winnow)
if(SKBUILD)
  set(destination lib/cmake/winnow)  # find_package would not look below the wheel's lib/winnow
endif()
winnow_installed_places(torch_places ${WINNOW_TORCH_DIR} "\${PACKAGE_PREFIX_DIR}")
configure_package_config_file(cmake/winnowConfig.cmake.in ${package}/winnowConfig.cmake
  INSTALL_DESTINATION ${destination} PATH_VARS CMAKE_INSTALL_INCLUDEDIR CMAKE_INSTALL_LIBDIR)
write_basic_package_version_file(${package}/winnowConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${package}/winnowConfig.cmake ${package}/winnowConfigVersion.cmake ${package}/stamp.cc
        DESTINATION ${destination})

winnow_set_run_path(winnow ${CMAKE_INSTALL_FULL_LIBDIR})
winnow_set_run_path(winnow_cli ${CMAKE_INSTALL_FULL_BINDIR})
install(TARGETS winnow winnow_cli)

# These keep their places relative to one another, so the configs run as they are. The library looks
# for them from its own folder, and the build tree has links to them.
foreach(folder examples/ties experiments/configs models/pocket-moe)
  get_filename_component(parent ${folder} DIRECTORY)
  install(DIRECTORY ${folder} DESTINATION ${CMAKE_INSTALL_DATADIR}/winnow/${parent}
          PATTERN build* EXCLUDE PATTERN runs EXCLUDE)
  set(links ${PROJECT_BINARY_DIR}/share/winnow)
  file(MAKE_DIRECTORY ${links}/${parent})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${folder} ${links}/${folder} SYMBOLIC)
endforeach()
file(RELATIVE_PATH to_data ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_DATADIR}/winnow)
set_property(SOURCE io/build.cc APPEND PROPERTY COMPILE_DEFINITIONS WINNOW_DATA_DIR="${to_data}")
