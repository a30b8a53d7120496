# lanewise_add_kernels(<target> [LIBRARY <name>] SPECS <file.kernel>...)
#
# Compiles the specs into <target>, which is a program or a library, and links it to the runtime.
# The target and its users can include "<name>.h"; the name is by default the target's.
include_guard(GLOBAL)

function(lanewise_add_kernels target)
  cmake_parse_arguments(PARSE_ARGV 1 given "" LIBRARY SPECS)
  if(NOT TARGET ${target} OR NOT given_SPECS OR DEFINED given_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "usage: lanewise_add_kernels(<target> [LIBRARY <name>] SPECS <file>...)")
  endif()
  get_target_property(type ${target} TYPE)
  if(NOT type MATCHES "^(EXECUTABLE|(STATIC|SHARED|MODULE)_LIBRARY)$")
    message(FATAL_ERROR "lanewise_add_kernels: ${target} must be a program, or a static, shared or "
      "module library; it is ${type}")
  endif()
  if(NOT DEFINED given_LIBRARY)
    string(MAKE_C_IDENTIFIER ${target} given_LIBRARY)
  endif()
  if(NOT given_LIBRARY MATCHES "^[A-Za-z0-9_-]+$")
    message(FATAL_ERROR "lanewise_add_kernels: a library's name has letters, digits, '_' and '-'; "
      "got '${given_LIBRARY}'")
  endif()
  if(TARGET ${target}_${given_LIBRARY}_objects)
    message(FATAL_ERROR "lanewise_add_kernels: ${target} already has a library '${given_LIBRARY}'. "
      "List all of its specs in one call, or give this one another LIBRARY.")
  endif()
  set(directory "${CMAKE_CURRENT_BINARY_DIR}/lanewise_generated/${target}/${given_LIBRARY}")
  _lanewise_add_specs(${target} ${given_LIBRARY} "${directory}" ${given_SPECS})
  target_include_directories(${target} PUBLIC "$<BUILD_INTERFACE:${directory}>")
endfunction()

# These follow the project's own flags, and so override them. Unoptimised vector code is very slow,
# and a project that names no build type would get it.
function(_lanewise_set_flags target)
  target_compile_options(${target} PRIVATE -ffp-contract=off $<$<NOT:$<CONFIG:Debug>>:-O2>)
  target_compile_definitions(${target} PRIVATE $<$<NOT:$<CONFIG:Debug>>:NDEBUG>)
  # A file that includes itself for each target must be compiled alone.
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON UNITY_BUILD OFF)
endfunction()

# Makes `output` by running `generators.main what library output SPEC...`.
function(_lanewise_generate what library output)
  get_property(root GLOBAL PROPERTY LANEWISE_GENERATOR_ROOT)
  file(GLOB generator "${root}/dsl/*.py" "${root}/dsl/*.kernel" "${root}/generators/*.py"
    "${root}/generators/templates/*")
  if(NOT generator)
    message(FATAL_ERROR "${root} holds emitted code, and no generator for other specs")
  endif()
  add_custom_command(OUTPUT "${output}"
    COMMAND "${LANEWISE_INTERPRETER}" -B -m generators.main ${what} ${library} "${output}" ${ARGN}
    DEPENDS ${ARGN} ${generator}
    WORKING_DIRECTORY "${root}"
    VERBATIM)
endfunction()

# Generates a library's header and sources in `directory`, and compiles them into `target`.
function(_lanewise_add_specs target library directory)
  _lanewise_find_interpreter()
  file(MAKE_DIRECTORY "${directory}")
  set(specs "")
  set(sources "")
  foreach(spec IN LISTS ARGN)
    cmake_path(ABSOLUTE_PATH spec NORMALIZE)
    cmake_path(GET spec FILENAME name)
    if(NOT EXISTS "${spec}")
      get_source_file_property(is_generated "${spec}" GENERATED)
      if(NOT is_generated)
        message(FATAL_ERROR "lanewise_add_kernels: there is no file ${spec}")
      endif()
    endif()
    if("${directory}/${name}.cc" IN_LIST sources)
      message(FATAL_ERROR "lanewise_add_kernels: two specs are called ${name}; rename one")
    endif()
    _lanewise_generate(source ${library} "${directory}/${name}.cc" "${spec}")
    list(APPEND specs "${spec}")
    list(APPEND sources "${directory}/${name}.cc")
  endforeach()
  _lanewise_generate(header ${library} "${directory}/${library}.h" ${specs})

  set(objects ${target}_${library}_objects)
  _lanewise_add_emitted(${target} ${objects} ${sources})
  target_sources(${objects} PRIVATE "${directory}/${library}.h")
  target_include_directories(${objects} PRIVATE "${directory}")
endfunction()

# Compiles emitted sources as the object library `objects`, and adds that to `target`.
#
# A linker drops the members of an archive that nothing refers to, and a call by name refers to
# none. So each source is compiled with a symbol beside it, which users of `target` ask for.
function(_lanewise_add_emitted target objects)
  add_library(${objects} OBJECT ${ARGN})
  set_source_files_properties(${ARGN} PROPERTIES HEADER_FILE_ONLY ON)
  foreach(source IN LISTS ARGN)
    cmake_path(GET source PARENT_PATH directory)
    cmake_path(GET directory FILENAME directory)
    cmake_path(GET source FILENAME name)
    string(SHA1 hash "${objects}/${directory}/${name}")
    string(SUBSTRING ${hash} 0 12 hash)
    set(anchor lanewise_anchor_${hash})
    set(wrapper "${CMAKE_CURRENT_BINARY_DIR}/lanewise_anchors/${hash}/${name}")
    configure_file("${CMAKE_CURRENT_FUNCTION_LIST_DIR}/anchor.cc.in" "${wrapper}" @ONLY)
    target_sources(${objects} PRIVATE "${wrapper}")
    # As a link option it would not pass through a private dependency under policies before 3.17.
    set_property(TARGET ${target} APPEND
      PROPERTY INTERFACE_LINK_LIBRARIES -Wl,--undefined=${anchor})
  endforeach()
  get_target_property(type ${target} TYPE)
  if(type STREQUAL SHARED_LIBRARY)  # Linkers drop these whole, whatever symbols are asked for.
    target_link_options(${target} INTERFACE LINKER:--no-as-needed)
  endif()
  _lanewise_set_flags(${objects})
  target_link_libraries(${objects} PRIVATE lanewise::runtime)
  target_sources(${target} PRIVATE $<TARGET_OBJECTS:${objects}>)
  add_dependencies(${target} ${objects})
  # Unlike target_link_libraries, this suits a target with either of that command's two forms.
  set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES lanewise::runtime)
  set_property(TARGET ${target} APPEND PROPERTY INTERFACE_LINK_LIBRARIES lanewise::runtime)
endfunction()
