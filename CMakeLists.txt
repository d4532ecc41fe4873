cmake_minimum_required(VERSION 3.25)
project(isoplan VERSION 0.1.0 LANGUAGES CXX)

option(ISOPLAN_PYTHON "Build the Python package" OFF)
option(ISOPLAN_TESTS "Build the C++ tests" OFF)
option(ISOPLAN_FUZZ "Build the libFuzzer programs" OFF)
option(ISOPLAN_WERROR "Treat compiler warnings as errors" OFF)
set(ISOPLAN_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

include(GNUInstallDirs)
include(cmake/Toolchain.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Layer.cmake)

isoplan_layer(types USES OpenSSL::Crypto $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
# Casts and text files call these for each value.
if(NOT ISOPLAN_SANITIZE)
  set_source_files_properties(src/isoplan/types/parse.cpp src/isoplan/types/print.cpp
    PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)
endif()
isoplan_layer(expr ON types)
isoplan_layer(ir ON expr)
isoplan_layer(plan ON ir)
isoplan_layer(columns ON types USES isoplan_arrow KERNELS)
isoplan_layer(audit ON plan columns USES isoplan_arrow)
isoplan_layer(io ON expr columns USES isoplan_arrow KERNELS)
isoplan_layer(engine ON ir audit io USES isoplan_arrow)
isoplan_layer(native ON engine USES isoplan_arrow KERNELS)
isoplan_layer(sql ON native USES isoplan_arrow)
isoplan_layer(frames ON native USES isoplan_arrow)
isoplan_layer(run ON native sql USES isoplan_arrow)
isoplan_layer(conformance ON run USES isoplan_arrow)
isoplan_layer(plugins ON run USES isoplan_arrow)
isoplan_layer(cli ON plugins USES $<BUILD_INTERFACE:CLI11::CLI11>)
# CLI11 is slow to optimize, and parses only a few words.
set_source_files_properties(src/isoplan/cli/arguments.cpp PROPERTIES COMPILE_OPTIONS -O0)

add_executable(isoplan_program src/main.cpp)
target_link_libraries(isoplan_program PRIVATE isoplan_cli)
set_target_properties(isoplan_program PROPERTIES OUTPUT_NAME isoplan EXPORT_NAME program)

add_library(isoplan INTERFACE)
add_library(isoplan::isoplan ALIAS isoplan)
target_link_libraries(isoplan INTERFACE isoplan_cli isoplan_conformance isoplan_arrow)

include(cmake/Install.cmake)

if(ISOPLAN_PYTHON)
  add_subdirectory(python)
endif()

if(ISOPLAN_TESTS)
  enable_testing()
  set(isoplan_CORPUS "${PROJECT_SOURCE_DIR}/corpus")
  add_subdirectory(examples/cpp)
  add_subdirectory(tests/cpp)
  add_executable(time_plan benchmarks/time_plan.cpp)
  target_link_libraries(time_plan PRIVATE isoplan_run isoplan_arrow)
endif()

if(ISOPLAN_TESTS OR ISOPLAN_FUZZ)
  add_subdirectory(tests/fuzz)
endif()
