include(${PROJECT_SOURCE_DIR}/cmake/Httplib.cmake)

shiftcert_add_program(inference_server SOURCES main.cc PRECOMPILED torch
                      LIBS shiftcert_httplib shiftcert_libtorch shiftcert::metrics
                           shiftcert::monitor)
