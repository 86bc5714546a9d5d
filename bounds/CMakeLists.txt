find_package(Eigen3 CONFIG REQUIRED)

shiftcert_add_library(bounds PRECOMPILED eigen PUBLIC shiftcert::core PRIVATE Eigen3::Eigen)
