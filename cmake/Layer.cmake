# isoplan_layer(<name> [ON <layers>...] [USES <libraries>...] [KERNELS])
# Makes the target isoplan_<name> from src/isoplan/<name>. KERNELS marks code that loops over rows.
function(isoplan_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer "KERNELS" "" "ON;USES")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS
       "${PROJECT_SOURCE_DIR}/src/isoplan/${name}/*.cpp"
       "${PROJECT_SOURCE_DIR}/src/isoplan/${name}/*.h")
  set(target isoplan_${name})
  add_library(${target} STATIC ${sources} ${PROJECT_SOURCE_DIR}/src/isoplan/isoplan.h)
  set_target_properties(${target} PROPERTIES LINKER_LANGUAGE CXX)
  set_property(GLOBAL APPEND PROPERTY isoplan_layers ${target})
  list(TRANSFORM layer_ON PREPEND isoplan_)
  target_link_libraries(${target} PUBLIC ${layer_ON} PRIVATE ${layer_USES} Threads::Threads)
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/src>
                                              $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  # Headers only: types/format.cpp compiles the library's code, once. No public header needs them.
  get_target_property(fmt_headers fmt::fmt-header-only INTERFACE_INCLUDE_DIRECTORIES)
  target_include_directories(${target} SYSTEM PUBLIC $<BUILD_INTERFACE:${fmt_headers}>)
  target_compile_definitions(${target} PRIVATE ISOPLAN_VERSION="${PROJECT_VERSION}")
  if(layer_KERNELS AND NOT ISOPLAN_SANITIZE)
    target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O3>)
  endif()
endfunction()
