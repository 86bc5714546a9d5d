shiftcert_add_example(noisy_training PRECOMPILED torch LIBS shiftcert::hooks shiftcert::report)
