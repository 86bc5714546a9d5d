shiftcert_add_test(critics PRECOMPILED torch_test LIBS shiftcert::critics)
