shiftcert_add_program(bench_estimators SOURCES *.cc PRECOMPILED eigen LIBS shiftcert::estimators)
