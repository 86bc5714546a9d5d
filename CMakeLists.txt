cmake_minimum_required(VERSION 3.25)
project(shiftcert VERSION 0.1.0 LANGUAGES CXX)

option(SHIFTCERT_DEVELOPER "Build the tests, examples and benchmarks, with warnings as errors" OFF)
option(SHIFTCERT_PRECOMPILE "Build faster, with precompiled headers" ${SHIFTCERT_DEVELOPER})
option(SHIFTCERT_WITH_ARROW "Build io, and the commands that read tables" ON)
option(SHIFTCERT_SANITIZE "Build with sanitizers, and add the fuzzer (needs Clang)" OFF)
option(SHIFTCERT_INSTALL "Add install rules" ${PROJECT_IS_TOP_LEVEL})

if(SKBUILD)
  include(python/cmake/Dependencies.cmake)
endif()
include(cmake/Components.cmake)
include(cmake/Targets.cmake)
include(cmake/Abseil.cmake)
if(SHIFTCERT_SANITIZE)
  include(cmake/Sanitize.cmake)
endif()

set(known ${shiftcert_libraries} cli)
set(SHIFTCERT_COMPONENTS "${known}" CACHE STRING "What to build, besides all that it needs")
foreach(component ${SHIFTCERT_COMPONENTS})
  if(NOT component IN_LIST known)
    message(FATAL_ERROR "SHIFTCERT_COMPONENTS may list ${known}; got '${component}'")
  endif()
endforeach()
if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release)
endif()

# The critics live inside hooks/, and are built with it.
list(TRANSFORM SHIFTCERT_COMPONENTS REPLACE "^critics$" hooks OUTPUT_VARIABLE folders)
shiftcert_with_needs(shiftcert_built core ${folders})
if(NOT SHIFTCERT_WITH_ARROW)
  list(REMOVE_ITEM shiftcert_built io)
endif()
foreach(folder ${shiftcert_built})
  add_subdirectory(${folder})
endforeach()

# `./run test` and `./run lint` name an interpreter.
if(SKBUILD OR EXISTS "${SHIFTCERT_PYTHON}")
  add_subdirectory(python)
endif()

if(SHIFTCERT_INSTALL)
  include(cmake/Install.cmake)
endif()

if(SHIFTCERT_DEVELOPER)
  if(CMAKE_CXX_COMPILER_VERSION VERSION_LESS 22)
    # Only the pinned compiler's warnings stop a build. These two come from Debian's headers.
    target_compile_options(shiftcert_core PUBLIC
      "$<BUILD_INTERFACE:-Wno-error;-Wno-deprecated-declarations;-Wno-macro-redefined>")
    set(on_request EXCLUDE_FROM_ALL)  # Otherwise they are built for the linters' sake.
  endif()
  enable_testing()
  add_subdirectory(examples)
  add_subdirectory(benchmarks ${on_request})
  add_subdirectory(tests)
endif()
