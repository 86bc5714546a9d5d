shiftcert_add_example(holdout PRECOMPILED base LIBS shiftcert::monitor shiftcert::report)
