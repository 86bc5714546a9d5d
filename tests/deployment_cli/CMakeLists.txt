shiftcert_needs_arrow()
shiftcert_add_test(deployment_cli LIBS shiftcert::core)
add_dependencies(deployment_cli_test shiftcert inference_server)
