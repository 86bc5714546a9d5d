shiftcert_add_example(observed_training PRECOMPILED torch
                      LIBS shiftcert::hooks shiftcert::metrics shiftcert::report)
