shiftcert_add_library(critics PRECOMPILED torch PUBLIC shiftcert::core shiftcert_libtorch)
