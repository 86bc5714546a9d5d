shiftcert_add_program(bench_training SOURCES *.cc PRECOMPILED torch
                      LIBS fashion_mnist shiftcert::report)
