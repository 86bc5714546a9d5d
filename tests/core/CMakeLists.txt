shiftcert_add_test(core LIBS shiftcert::core)
