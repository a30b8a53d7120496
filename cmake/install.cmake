# The package that find_package(lanewise) finds: libraries, headers and the generator.
include(CMakePackageConfigHelpers)

set(installed_package ${CMAKE_INSTALL_LIBDIR}/cmake/lanewise)
set(installed_generator ${CMAKE_INSTALL_DATADIR}/lanewise)

install(DIRECTORY runtime DESTINATION ${installed_headers} FILES_MATCHING PATTERN *.h)
if(LANEWISE_KERNELS)
  install(FILES ${kernel_headers} DESTINATION ${installed_headers}/generated)
endif()
if(LANEWISE_HIGHWAY_SOURCE)
  install(DIRECTORY "${LANEWISE_HIGHWAY_SOURCE}/hwy/" DESTINATION ${installed_headers}/hwy
    FILES_MATCHING PATTERN *.h PATTERN contrib EXCLUDE PATTERN tests EXCLUDE)
endif()
if(EXISTS "${PROJECT_SOURCE_DIR}/generators")
  install(DIRECTORY dsl generators DESTINATION ${installed_generator}
    FILES_MATCHING PATTERN *.py PATTERN *.kernel PATTERN *.j2 PATTERN __pycache__ EXCLUDE)
endif()

cmake_path(GET highway_include PARENT_PATH highway_prefix)
configure_package_config_file(cmake/lanewise-config.cmake.in lanewise-config.cmake
  INSTALL_DESTINATION ${installed_package} PATH_VARS installed_generator)
write_basic_package_version_file(lanewise-config-version.cmake COMPATIBILITY SameMinorVersion)
install(EXPORT lanewise NAMESPACE lanewise:: FILE targets.cmake DESTINATION ${installed_package})
install(
  FILES cmake/anchor.cc.in cmake/dependencies.cmake cmake/kernels.cmake
    "${PROJECT_BINARY_DIR}/lanewise-config.cmake"
    "${PROJECT_BINARY_DIR}/lanewise-config-version.cmake"
  DESTINATION ${installed_package})
