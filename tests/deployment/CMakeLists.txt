shiftcert_add_test(deployment LIBS shiftcert::monitor)
target_include_directories(deployment_test PRIVATE ${PROJECT_SOURCE_DIR}/monitor/src)
