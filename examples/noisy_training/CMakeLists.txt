shiftcert_add_program(noisy_training SOURCES main.cc PRECOMPILED torch
                      LIBS shiftcert::hooks shiftcert::report)
