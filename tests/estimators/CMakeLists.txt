shiftcert_add_test(estimators LIBS shiftcert::estimators)
