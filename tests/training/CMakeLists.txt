shiftcert_add_test(training LIBS shiftcert::monitor shiftcert::report)
