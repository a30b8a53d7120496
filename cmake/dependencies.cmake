# Finds what Lanewise needs, both for its own build and for find_package(lanewise).
include_guard(GLOBAL)

function(_lanewise_check_highway directory)
  if(NOT directory)
    set(problem "none was found")
  elseif(NOT EXISTS "${directory}/hwy/base.h")
    set(problem "${directory} has no hwy/base.h")
  else()
    file(STRINGS "${directory}/hwy/base.h" version REGEX "^#define HWY_(MAJOR|MINOR) ")
    string(REGEX MATCHALL "[0-9]+" version "${version}")
    list(JOIN version . version)
    if(version VERSION_GREATER_EQUAL 1.4)
      return()
    endif()
    set(problem "the one in ${directory} is older")
  endif()
  unset(LANEWISE_HIGHWAY_INCLUDE CACHE)  # The next run must search again.
  message(FATAL_ERROR "Lanewise needs Highway 1.4 or later, and ${problem}. Add its prefix to "
    "CMAKE_PREFIX_PATH, or build Lanewise with -DLANEWISE_HIGHWAY_SOURCE=TREE.")
endfunction()

# Makes sure of hwy::hwy: the project's own, an installed package, or a bare prefix. The arguments
# are prefixes to try when there is no other.
function(_lanewise_find_highway)
  if(NOT TARGET hwy::hwy)
    find_package(hwy 1.4 CONFIG QUIET GLOBAL PATHS ${ARGN})
  endif()
  if(TARGET hwy::hwy)
    get_target_property(directories hwy::hwy INTERFACE_INCLUDE_DIRECTORIES)
    string(REGEX REPLACE "\\$<BUILD_INTERFACE:([^>]*)>" "\\1" directories "${directories}")
    find_path(LANEWISE_HIGHWAY_INCLUDE hwy/base.h
      PATHS ${directories} NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH)
    _lanewise_check_highway("${LANEWISE_HIGHWAY_INCLUDE}")
    return()
  endif()
  find_path(LANEWISE_HIGHWAY_INCLUDE hwy/base.h HINTS ${ARGN} PATH_SUFFIXES include)
  _lanewise_check_highway("${LANEWISE_HIGHWAY_INCLUDE}")
  find_library(LANEWISE_HIGHWAY_LIBRARY hwy REQUIRED HINTS "${LANEWISE_HIGHWAY_INCLUDE}/../lib")
  add_library(hwy::hwy UNKNOWN IMPORTED GLOBAL)
  set_target_properties(hwy::hwy PROPERTIES
    IMPORTED_LOCATION "${LANEWISE_HIGHWAY_LIBRARY}"
    INTERFACE_INCLUDE_DIRECTORIES "${LANEWISE_HIGHWAY_INCLUDE}")
endfunction()

# Makes sure that LANEWISE_INTERPRETER, which runs on the build machine, can run the generator.
function(_lanewise_find_interpreter)
  find_program(LANEWISE_INTERPRETER python3 NO_CACHE)
  execute_process(
    COMMAND "${LANEWISE_INTERPRETER}" -c "import jinja2, sys; sys.exit(sys.version_info < (3, 11))"
    RESULT_VARIABLE failed OUTPUT_QUIET ERROR_QUIET)
  if(failed)
    message(FATAL_ERROR "Lanewise's generator needs Python 3.11 or later with Jinja2, and "
      "${LANEWISE_INTERPRETER} is not one. Choose another with -DLANEWISE_INTERPRETER=PATH.")
  endif()
  set(LANEWISE_INTERPRETER "${LANEWISE_INTERPRETER}" CACHE FILEPATH "Runs Lanewise's generator")
endfunction()
