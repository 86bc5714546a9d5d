shiftcert_add_example(sample_logs PRECOMPILED base LIBS shiftcert::core)
