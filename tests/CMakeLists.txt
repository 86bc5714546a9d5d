find_package(GTest CONFIG REQUIRED)
find_package(Eigen3 CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
include(GoogleTest)
string(APPEND CMAKE_CXX_FLAGS_RELEASE " -O1")  # Tests build faster so.

# shiftcert_add_test(<name> [PRECOMPILED <header>] LIBS <libs>)
# Makes <name>_test from this folder's sources; `./run test -L <name>` runs it alone.
function(shiftcert_add_test name)
  cmake_parse_arguments(ARG "" "PRECOMPILED" "LIBS" PRECOMPILED test ${ARGN})
  shiftcert_add_program(${name}_test SOURCES *.cc PRECOMPILED ${ARG_PRECOMPILED}
                        LIBS ${ARG_LIBS} shiftcert_test_support GTest::gmock_main)
  gtest_discover_tests(${name}_test DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 120
                       NO_PRETTY_VALUES PROPERTIES LABELS ${name} TIMEOUT 600)
endfunction()

file(GLOB support CONFIGURE_DEPENDS support/*.cc)
add_library(shiftcert_test_support STATIC ${support})
target_include_directories(shiftcert_test_support PUBLIC .)
target_compile_definitions(shiftcert_test_support PRIVATE
                           SHIFTCERT_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                           SHIFTCERT_PROGRAM_DIR="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
target_link_libraries(shiftcert_test_support PUBLIC shiftcert::core GTest::gmock Eigen3::Eigen
                                                    nlohmann_json::nlohmann_json)
target_link_libraries(shiftcert_test_support PRIVATE shiftcert_httplib)
shiftcert_precompile(shiftcert_test_support test)
set_source_files_properties(support/http.cc PROPERTIES SKIP_PRECOMPILE_HEADERS ON COMPILE_OPTIONS -O0)

shiftcert_add_subfolders()
