cmake_minimum_required(VERSION 3.25)
project(isoplan_examples LANGUAGES CXX)

# isoplan's own build has these examples among its tests.
if(PROJECT_IS_TOP_LEVEL)
  find_package(isoplan 0.1 REQUIRED)
endif()

add_executable(adults adults.cpp)
target_link_libraries(adults PRIVATE isoplan::isoplan)

add_executable(with_plugin with_plugin.cpp)
target_link_libraries(with_plugin PRIVATE isoplan::isoplan)

enable_testing()
add_test(NAME example COMMAND adults ${CMAKE_CURRENT_SOURCE_DIR}/../patients/patients.csv)
set_tests_properties(example PROPERTIES PASS_REGULAR_EXPRESSION "6 adults, the oldest aged 74")
add_test(NAME plugin_example COMMAND with_plugin ${isoplan_CORPUS}/joins.json)
set_tests_properties(plugin_example PROPERTIES
  PASS_REGULAR_EXPRESSION "BMI 25.0\n[1-9][0-9]* cases passed, 0 failed")
