# The build folder holds an importable package, <build>/python/isoplan: links to the sources, the
# compiled module, and the methods and stubs that are generated from it.
set(package "${CMAKE_CURRENT_BINARY_DIR}/isoplan")

python_package_folder(nanobind nanobind_folder)
find_package(nanobind 3 CONFIG REQUIRED HINTS "${nanobind_folder}/cmake")

file(GLOB bindings CONFIGURE_DEPENDS bindings/*.cpp)
nanobind_add_module(_core NOMINSIZE NOSTRIP NB_SUPPRESS_WARNINGS ${bindings})
target_link_libraries(_core PRIVATE isoplan_cli isoplan_conformance isoplan_frames isoplan_arrow)
set_target_properties(_core PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY "${package}" INSTALL_RPATH "${ORIGIN}/../pyarrow")

file(GLOB_RECURSE old_links "${package}/*.py")
foreach(link ${old_links})
  if(IS_SYMLINK "${link}")
    file(REMOVE "${link}")
  endif()
endforeach()
file(GLOB_RECURSE modules RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}/isoplan" CONFIGURE_DEPENDS
     isoplan/*.py isoplan/py.typed)
foreach(module ${modules})
  cmake_path(GET module PARENT_PATH folder)
  file(MAKE_DIRECTORY "${package}/${folder}")
  file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}/isoplan/${module}" "${package}/${module}" SYMBOLIC)
endforeach()

file(CREATE_LINK "${PROJECT_SOURCE_DIR}/corpus" "${package}/corpus" SYMBOLIC)

set(generated _core.pyi _verbs.py _methods.py _functions.py rules.py transformplan/_operations.py
    plan.schema.json)
list(TRANSFORM generated PREPEND "${package}/")
file(GLOB generator CONFIGURE_DEPENDS generate/*.py)
set(generate "${Python_EXECUTABLE}" -B -m generate $<TARGET_FILE:_core>)
add_custom_command(OUTPUT ${generated} COMMAND ${generate} --package "${package}"
  DEPENDS _core ${generator} WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
  COMMENT "Generating Python methods and stubs")
add_custom_target(python_package ALL DEPENDS ${generated})
add_custom_target(reference_pages COMMAND ${generate} --docs "${PROJECT_SOURCE_DIR}/docs"
  DEPENDS _core WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")

install(TARGETS _core LIBRARY DESTINATION isoplan COMPONENT python EXCLUDE_FROM_ALL)
install(DIRECTORY "${PROJECT_SOURCE_DIR}/corpus" DESTINATION isoplan
  COMPONENT python EXCLUDE_FROM_ALL)
foreach(file ${generated})
  cmake_path(RELATIVE_PATH file BASE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}" OUTPUT_VARIABLE place)
  cmake_path(GET place PARENT_PATH folder)
  install(FILES "${file}" DESTINATION "${folder}" COMPONENT python EXCLUDE_FROM_ALL)
endforeach()
