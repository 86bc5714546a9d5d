shiftcert_add_test(docs)
add_dependencies(docs_test examples shiftcert)
