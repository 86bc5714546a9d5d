shiftcert_add_test(hooks PRECOMPILED torch_test
                   LIBS shiftcert::hooks shiftcert::metrics shiftcert::report)
