find_package(CLI11 CONFIG REQUIRED)
find_package(Eigen3 CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)

# CLI11 is compiled once here, instead of in every file that adds a command.
file(CONFIGURE OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/cli11.cc CONTENT [[
#include <CLI/CLI.hpp>
#include <CLI/impl/App_inl.hpp>
#include <CLI/impl/Argv_inl.hpp>
#include <CLI/impl/Config_inl.hpp>
#include <CLI/impl/Encoding_inl.hpp>
#include <CLI/impl/ExtraValidators_inl.hpp>
#include <CLI/impl/Formatter_inl.hpp>
#include <CLI/impl/Option_inl.hpp>
#include <CLI/impl/Split_inl.hpp>
#include <CLI/impl/StringTools_inl.hpp>
#include <CLI/impl/TypeTools_inl.hpp>
#include <CLI/impl/Validators_inl.hpp>
]])
add_library(shiftcert_cli11 STATIC ${CMAKE_CURRENT_BINARY_DIR}/cli11.cc)
target_compile_definitions(shiftcert_cli11 PUBLIC CLI11_COMPILE)
target_compile_options(shiftcert_cli11 PRIVATE -O0)
target_link_libraries(shiftcert_cli11 PUBLIC CLI11::CLI11)

shiftcert_add_program(shiftcert SOURCES src/*.cc src/*/*.cc PRECOMPILED cli
                      LIBS shiftcert_cli11 Eigen3::Eigen nlohmann_json::nlohmann_json
                           shiftcert::report)
target_link_libraries(shiftcert PRIVATE shiftcert::bounds)
target_include_directories(shiftcert PRIVATE src)
target_link_libraries(shiftcert PRIVATE shiftcert::estimators shiftcert::io)

# The header alone: its CMake target would bring in TLS and compression, which `serve` does not use.
find_path(HTTPLIB_INCLUDE_DIR httplib.h REQUIRED)
target_include_directories(shiftcert SYSTEM PRIVATE ${HTTPLIB_INCLUDE_DIR})
target_link_libraries(shiftcert PRIVATE shiftcert::metrics shiftcert::monitor absl::crc32c absl::time)
