shiftcert_add_example(pac_bayes PRECOMPILED torch LIBS shiftcert::hooks shiftcert::report)
