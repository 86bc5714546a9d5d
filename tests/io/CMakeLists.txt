shiftcert_needs_arrow()
shiftcert_add_test(io LIBS shiftcert::io)
