# An outside project. With REPOSITORY and REVISION it fetches shiftcert, and otherwise finds it.
# With TRAINER, the path of a source file, it trains with LibTorch too. HEADERS is a source file
# that includes every public header.
cmake_minimum_required(VERSION 3.25)
project(user LANGUAGES CXX)

set(SHIFTCERT_COMPONENTS bounds)
if(TRAINER)
  list(APPEND SHIFTCERT_COMPONENTS hooks report)
endif()

if(REPOSITORY)
  include(FetchContent)
  FetchContent_Declare(shiftcert GIT_REPOSITORY ${REPOSITORY} GIT_TAG ${REVISION})
  FetchContent_MakeAvailable(shiftcert)
else()
  find_package(shiftcert 0.1 REQUIRED COMPONENTS ${SHIFTCERT_COMPONENTS})
endif()

add_executable(bound main.cc)
target_link_libraries(bound PRIVATE shiftcert::bounds)

if(TRAINER)
  add_executable(train ${TRAINER})
  target_link_libraries(train PRIVATE shiftcert::hooks shiftcert::report)
endif()

if(HEADERS)
  add_library(headers OBJECT ${HEADERS})
  list(TRANSFORM SHIFTCERT_COMPONENTS PREPEND shiftcert:: OUTPUT_VARIABLE libraries)
  target_link_libraries(headers PRIVATE ${libraries})
endif()
