cmake_minimum_required(VERSION 3.25)
project(shiftcert VERSION 0.1.0 LANGUAGES CXX)

option(SHIFTCERT_DEVELOPER
       "Build the tests, examples and benchmarks, with precompiled headers and warnings as errors"
       OFF)

include(cmake/Targets.cmake)

foreach(folder core bounds estimators monitor hooks io metrics report cli)
  if(EXISTS ${PROJECT_SOURCE_DIR}/${folder}/CMakeLists.txt)
    add_subdirectory(${folder})
  endif()
endforeach()

if(SHIFTCERT_DEVELOPER)
  enable_testing()
  add_subdirectory(examples)
  add_subdirectory(benchmarks)
  add_subdirectory(tests)
endif()
