# Each target is a check of any bytes, against the one layer named here.
set(targets csv date_format document expression regex)
set(layers io native audit expr sql)

# The inputs that are kept are replayed as ordinary tests, with any compiler.
find_package(GTest QUIET)
if(ISOPLAN_TESTS AND GTest_FOUND)
  file(GLOB sources CONFIGURE_DEPENDS targets/*.cpp)
  add_executable(fuzz_tests replay_test.cpp ${sources})
  target_link_libraries(fuzz_tests isoplan_sql isoplan_arrow GTest::gtest_main)
  target_include_directories(fuzz_tests PRIVATE .)
  target_compile_options(fuzz_tests PRIVATE -O0)
  add_test(NAME fuzz COMMAND fuzz_tests WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})

  # Compiled here too, so that they are linted and kept in step.
  add_library(fuzz_entry OBJECT entry.cpp json_mutator.cpp)
  target_link_libraries(fuzz_entry isoplan_types)
  target_compile_definitions(fuzz_entry PRIVATE FUZZ_TARGET=document)
endif()

if(ISOPLAN_FUZZ)
  get_property(all_layers GLOBAL PROPERTY isoplan_layers)
  foreach(layer ${all_layers})
    target_compile_options(${layer} PRIVATE -fsanitize=fuzzer-no-link)
    target_precompile_headers(${layer} PRIVATE
      <algorithm> <functional> <map> <memory> <optional> <span> <string> <unordered_map> <variant>
      <vector>)
  endforeach()
  # Most of each input's time is spent in these; the others are not worth the compile time.
  foreach(layer types expr plan)
    target_compile_options(isoplan_${layer} PRIVATE -O1)
  endforeach()
  foreach(name layer IN ZIP_LISTS targets layers)
    add_executable(fuzz_${name} entry.cpp targets/${name}.cpp)
    target_link_libraries(fuzz_${name} isoplan_${layer} isoplan_arrow -fsanitize=fuzzer)
    target_include_directories(fuzz_${name} PRIVATE .)
    target_compile_definitions(fuzz_${name} PRIVATE FUZZ_TARGET=${name})
  endforeach()
  target_sources(fuzz_document PRIVATE json_mutator.cpp)
endif()
