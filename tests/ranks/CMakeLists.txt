if(TARGET data_parallel)
  shiftcert_add_test(ranks PRECOMPILED torch_test LIBS shiftcert::hooks shiftcert::metrics)
  add_dependencies(ranks_test data_parallel)
endif()
