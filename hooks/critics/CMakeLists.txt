shiftcert_add_library(critics PRECOMPILED torch PUBLIC shiftcert::core shiftcert_libtorch)
target_include_directories(shiftcert_critics PRIVATE ../src)
