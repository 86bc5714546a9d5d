shiftcert_add_example(monitor_in_process PRECOMPILED base LIBS shiftcert::monitor shiftcert::report)
