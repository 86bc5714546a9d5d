shiftcert_add_test(report LIBS shiftcert::metrics shiftcert::monitor shiftcert::report)
add_dependencies(report_test shiftcert)
