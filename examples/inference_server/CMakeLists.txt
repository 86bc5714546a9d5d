find_path(HTTPLIB_INCLUDE_DIR httplib.h REQUIRED)

shiftcert_add_program(inference_server SOURCES main.cc PRECOMPILED torch
                      LIBS shiftcert_libtorch shiftcert::metrics shiftcert::monitor)
target_include_directories(inference_server SYSTEM PRIVATE ${HTTPLIB_INCLUDE_DIR})
