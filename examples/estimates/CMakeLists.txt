shiftcert_add_example(estimates PRECOMPILED eigen LIBS shiftcert::estimators)
