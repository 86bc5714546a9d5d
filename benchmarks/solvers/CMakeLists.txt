find_package(nlohmann_json CONFIG REQUIRED)

shiftcert_add_program(bench_solvers SOURCES *.cc PRECOMPILED json
                      LIBS shiftcert::bounds nlohmann_json::nlohmann_json)
