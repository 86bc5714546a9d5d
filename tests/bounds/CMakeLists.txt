shiftcert_add_test(bounds LIBS shiftcert::bounds)
