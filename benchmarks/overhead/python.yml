# PyTorch over the very LibTorch build that shiftcert uses, so that only the method differs.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.13
  - pytorch=2.14.1=cpu_mkl*
  - numpy
  - scipy
  - opt_einsum
  - pip
