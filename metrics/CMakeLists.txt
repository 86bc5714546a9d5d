find_package(prometheus-cpp CONFIG REQUIRED)

shiftcert_add_library(metrics PRECOMPILED base
                      PUBLIC shiftcert::core PRIVATE prometheus-cpp::core prometheus-cpp::pull)
