set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
# Only the layers that loop over rows are worth the compile time of -O3; see isoplan_layer.
set(CMAKE_CXX_FLAGS_RELEASE "-O1 -DNDEBUG")

# In a run path, the folder of the program or module itself.
if(APPLE)
  set(ORIGIN "@loader_path")
else()
  set(ORIGIN "$ORIGIN")
endif()

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()

# A fused multiply-add rounds once instead of twice, which would tie hashes to the processor.
add_compile_options(-ffp-contract=off -fno-math-errno -fno-trapping-math)
# Code that only moves values treats all those of one width alike.
add_compile_options(-fno-strict-aliasing)
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # g++ 12 reports these inside the standard library's own string, vector and variant code.
  add_compile_options(-Wno-restrict -Wno-maybe-uninitialized -Wno-array-bounds
                      -Wno-stringop-overflow -Wno-free-nonheap-object)
endif()
if(ISOPLAN_WERROR)
  add_compile_options(-Werror)
endif()

if(ISOPLAN_SANITIZE)
  add_compile_options(-fsanitize=${ISOPLAN_SANITIZE} -fno-sanitize-recover=all -O0 -g1)
  add_compile_definitions(ISOPLAN_SANITIZED _GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${ISOPLAN_SANITIZE})
endif()
