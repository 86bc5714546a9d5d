shiftcert_add_test(metrics LIBS shiftcert::metrics)
