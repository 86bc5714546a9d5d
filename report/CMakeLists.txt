find_package(nlohmann_json CONFIG REQUIRED)

shiftcert_add_library(report PRECOMPILED json
                      PUBLIC shiftcert::core PRIVATE nlohmann_json::nlohmann_json)
