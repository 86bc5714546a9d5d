shiftcert_add_test(training LIBS shiftcert::monitor shiftcert::report)
add_dependencies(training_test noisy_training)
