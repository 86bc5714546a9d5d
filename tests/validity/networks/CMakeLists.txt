if(TARGET shiftcert::hooks)
  shiftcert_add_validity_program(networks torch_test shiftcert::hooks)
endif()
