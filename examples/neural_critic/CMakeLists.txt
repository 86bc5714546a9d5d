shiftcert_add_example(neural_critic PRECOMPILED torch LIBS shiftcert::critics)
