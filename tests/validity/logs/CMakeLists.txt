shiftcert_needs_arrow()
shiftcert_add_validity_program(logs test)
add_dependencies(validity_logs shiftcert)
