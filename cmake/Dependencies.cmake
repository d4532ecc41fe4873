# Each library comes from the system when CMake finds it there, else from Python's site-packages.
set(python_parts Interpreter)
if(ISOPLAN_PYTHON)
  list(APPEND python_parts Development.Module)
endif()
find_package(Python 3.11 COMPONENTS ${python_parts})

function(python_package_folder package result)
  execute_process(
    COMMAND "${Python_EXECUTABLE}" -c
            "import importlib.util as u; print(*u.find_spec('${package}').submodule_search_locations)"
    OUTPUT_VARIABLE folder OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  set(${result} "${folder}" PARENT_SCOPE)
endfunction()

python_package_folder(pgm_build_deps header_libraries)
python_package_folder(cmeel cmeel)
python_package_folder(pyarrow PYARROW_FOLDER)

find_package(Threads REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_package(nlohmann_json 3.11 REQUIRED HINTS "${header_libraries}/nlohmann_json")
find_package(CLI11 2.6 REQUIRED HINTS "${header_libraries}/cli11")
find_package(fmt 11 REQUIRED HINTS "${cmeel}/../cmeel.prefix")
# iconv is in the C library, but a prefix such as conda's has its own, whose header then comes first.
find_library(ICONV_LIBRARY iconv)

add_library(isoplan_arrow INTERFACE)
# The Python module shares a process with pyarrow, so it must use pyarrow's own copy.
if(NOT ISOPLAN_PYTHON)
  find_package(Arrow QUIET)
endif()
if(Arrow_FOUND)
  find_package(ArrowCompute REQUIRED)
  find_package(Parquet REQUIRED)
  target_link_libraries(isoplan_arrow INTERFACE
    Arrow::arrow_shared ArrowCompute::arrow_compute_shared Parquet::parquet_shared)
elseif(PYARROW_FOLDER)
  # The wheel has versioned libraries only, and no CMake configuration.
  foreach(name arrow arrow_compute parquet)
    file(GLOB library "${PYARROW_FOLDER}/lib${name}.so.*" "${PYARROW_FOLDER}/lib${name}.*.dylib")
    target_link_libraries(isoplan_arrow INTERFACE "$<BUILD_INTERFACE:${library}>")
    list(APPEND PYARROW_LIBRARIES ${library})
  endforeach()
  target_include_directories(isoplan_arrow SYSTEM INTERFACE
    "$<BUILD_INTERFACE:${PYARROW_FOLDER}/include>")
else()
  message(FATAL_ERROR "Arrow C++ was not found. Install it, or run: pip install pyarrow")
endif()
