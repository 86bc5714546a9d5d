shiftcert_add_example(compression PRECOMPILED torch LIBS shiftcert::hooks shiftcert::report)
