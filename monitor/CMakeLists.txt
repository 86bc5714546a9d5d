find_package(nlohmann_json CONFIG REQUIRED)

shiftcert_add_library(monitor PRECOMPILED json
                      PUBLIC shiftcert::estimators
                      PRIVATE absl::crc32c absl::time nlohmann_json::nlohmann_json)
