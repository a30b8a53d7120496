# The Python package, which is left in the build directory as site/lanewise.
if(NOT EXISTS "${PROJECT_SOURCE_DIR}/python/native")
  message(FATAL_ERROR "LANEWISE_PYTHON needs a checkout, or what `lanewise emit --python` wrote")
elseif(NOT LANEWISE_KERNELS)
  message(FATAL_ERROR "LANEWISE_PYTHON needs LANEWISE_KERNELS")
elseif(NOT LANEWISE_DLPACK_INCLUDE)
  message(FATAL_ERROR "LANEWISE_PYTHON needs DLPack 1.0 or later: set LANEWISE_DLPACK_INCLUDE to "
    "the directory that holds dlpack/dlpack.h")
endif()

_lanewise_find_interpreter()

# Unless the user has set `directory`, sets it to a Python expression that uses `module`.
function(_lanewise_ask_python directory module expression)
  if(NOT ${directory})
    execute_process(
      COMMAND "${LANEWISE_INTERPRETER}" -c "import ${module}; print(${expression}, end='')"
      OUTPUT_VARIABLE answer RESULT_VARIABLE failed ERROR_QUIET)
    if(failed)
      message(FATAL_ERROR "LANEWISE_PYTHON needs ${module}, which ${LANEWISE_INTERPRETER} lacks")
    endif()
    set(${directory} "${answer}" PARENT_SCOPE)
  endif()
endfunction()

if(CMAKE_CROSSCOMPILING AND NOT (LANEWISE_PYTHON_INCLUDE AND LANEWISE_NUMPY_INCLUDE))
  message(FATAL_ERROR "A cross build of the Python package needs the other machine's headers: set "
    "LANEWISE_PYTHON_INCLUDE and LANEWISE_NUMPY_INCLUDE")
endif()
_lanewise_ask_python(LANEWISE_PYTHON_INCLUDE sysconfig "sysconfig.get_path('include')")
_lanewise_ask_python(LANEWISE_NUMPY_INCLUDE numpy "numpy.get_include()")
set(nanobind "")
_lanewise_ask_python(nanobind nanobind "nanobind.__path__[0]")
if(NOT EXISTS "${LANEWISE_PYTHON_INCLUDE}/Python.h")
  message(FATAL_ERROR "LANEWISE_PYTHON needs Python.h, which ${LANEWISE_PYTHON_INCLUDE} lacks")
endif()

set(package "${PROJECT_BINARY_DIR}/site/lanewise")
file(GLOB sources CONFIGURE_DEPENDS python/native/*.cc harness/*.cc)
add_library(lanewise_python MODULE ${sources} "${nanobind}/src/nb_combined.cpp")
_lanewise_set_flags(lanewise_python)
set_target_properties(lanewise_python PROPERTIES
  PREFIX "" OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY "$<1:${package}>"
  CXX_VISIBILITY_PRESET hidden)
target_compile_options(lanewise_python PRIVATE -fno-strict-aliasing)  # For nanobind.
target_compile_definitions(lanewise_python PRIVATE NB_DOMAIN=lanewise)
target_include_directories(lanewise_python SYSTEM PRIVATE
  "${LANEWISE_PYTHON_INCLUDE}" "${LANEWISE_NUMPY_INCLUDE}" "${LANEWISE_DLPACK_INCLUDE}"
  "${nanobind}/include" "${nanobind}/ext/robin_map/include")
target_link_libraries(lanewise_python PRIVATE lanewise::c lanewise::kernels ${CMAKE_DL_LIBS})
target_link_options(lanewise_python
  PRIVATE "-Wl,--version-script=${PROJECT_SOURCE_DIR}/python/native/exports.lds")

add_custom_target(lanewise_python_files ALL
  COMMAND "${CMAKE_COMMAND}" -E env "PYTHONPATH=${PROJECT_SOURCE_DIR}/python:$ENV{PYTHONPATH}"
    "${LANEWISE_INTERPRETER}" -B -m distribution.from_source
    "${package}" "${highway_include}" ${specs}
  WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
  VERBATIM)
add_dependencies(lanewise_python lanewise_python_files)
