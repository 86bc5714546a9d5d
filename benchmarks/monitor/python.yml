name: peers
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12  # NannyML does not run on 3.13.
  - pip
