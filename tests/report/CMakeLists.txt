shiftcert_add_test(report LIBS shiftcert::monitor shiftcert::report)
add_dependencies(report_test shiftcert)
