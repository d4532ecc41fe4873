# What `cmake --install` gives a C++ project. The wheel takes only the component "python".
include(CMakePackageConfigHelpers)

set(config_folder "${CMAKE_INSTALL_LIBDIR}/cmake/isoplan")
set(data_folder "${CMAKE_INSTALL_DATADIR}/isoplan")

get_property(layers GLOBAL PROPERTY isoplan_layers)
install(TARGETS isoplan isoplan_program isoplan_arrow ${layers} EXPORT isoplan)
install(EXPORT isoplan NAMESPACE isoplan:: FILE isoplanTargets.cmake DESTINATION "${config_folder}")
install(CODE "set(source [[${PROJECT_SOURCE_DIR}/src]])
              set(include_folder [[${CMAKE_INSTALL_INCLUDEDIR}]])")
install(SCRIPT cmake/InstallHeaders.cmake)

configure_package_config_file(cmake/isoplanConfig.cmake.in isoplanConfig.cmake
  INSTALL_DESTINATION "${config_folder}" PATH_VARS data_folder)
write_basic_package_version_file(isoplanConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES "${PROJECT_BINARY_DIR}/isoplanConfig.cmake"
              "${PROJECT_BINARY_DIR}/isoplanConfigVersion.cmake" DESTINATION "${config_folder}")

add_custom_command(OUTPUT plan.schema.json COMMAND isoplan_program plan-schema > plan.schema.json
  DEPENDS isoplan_program)
add_custom_target(cpp_package ALL DEPENDS plan.schema.json ${layers})
install(FILES "${PROJECT_BINARY_DIR}/plan.schema.json" LICENSE
              src/isoplan/expr/text/unicode_license.txt DESTINATION "${data_folder}")
install(DIRECTORY corpus DESTINATION "${data_folder}")

if(Arrow_FOUND)
  set_target_properties(isoplan_program PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
else()
  # A copy, so that programs keep working when that Python environment is upgraded or removed.
  set(arrow_folder "${CMAKE_INSTALL_LIBDIR}/isoplan/arrow")
  file(GLOB licenses "${PYARROW_FOLDER}-*.dist-info/licenses/*")
  install(FILES ${PYARROW_LIBRARIES} ${licenses} DESTINATION "${arrow_folder}")
  install(DIRECTORY "${PYARROW_FOLDER}/include" DESTINATION "${arrow_folder}"
    MESSAGE_NEVER PATTERN python EXCLUDE)
  target_include_directories(isoplan_arrow SYSTEM INTERFACE
    "$<INSTALL_INTERFACE:$<INSTALL_PREFIX>/${arrow_folder}/include>")
  foreach(library ${PYARROW_LIBRARIES})
    cmake_path(GET library FILENAME name)
    target_link_libraries(isoplan_arrow INTERFACE
      "$<INSTALL_INTERFACE:$<INSTALL_PREFIX>/${arrow_folder}/${name}>")
  endforeach()
  cmake_path(RELATIVE_PATH arrow_folder BASE_DIRECTORY "${CMAKE_INSTALL_BINDIR}"
    OUTPUT_VARIABLE from_program)
  set_target_properties(isoplan_program PROPERTIES INSTALL_RPATH "${ORIGIN}/${from_program}")
endif()
