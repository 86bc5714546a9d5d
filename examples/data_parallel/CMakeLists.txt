# The library itself needs no c10d, but a program that makes a store does.
get_target_property(torch_features torch_cpu INTERFACE_COMPILE_DEFINITIONS)
get_target_property(torch_includes torch_cpu INTERFACE_INCLUDE_DIRECTORIES)
find_file(SHIFTCERT_C10D_HEADER torch/csrc/distributed/c10d/FileStore.hpp PATHS ${torch_includes}
          NO_DEFAULT_PATH)
if(NOT "USE_DISTRIBUTED" IN_LIST torch_features OR NOT SHIFTCERT_C10D_HEADER)
  message(STATUS "Left out, as this LibTorch has no c10d: examples/data_parallel, tests/ranks")
  return()
endif()

shiftcert_add_example(data_parallel PRECOMPILED torch LIBS shiftcert::hooks shiftcert::report)
