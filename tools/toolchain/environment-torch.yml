# PyTorch, for the tests and benchmarks that need it. `./bazelw torch` creates it on first use.
channels: [conda-forge]
dependencies:
  - python=3.13.16
  - pytorch-cpu=2.14.1
  - jinja2=3.1.6
  - numpy=2.5.4
  - ml_dtypes=0.5.4
  - pytest=9.1.1
  - pip
  - pip:
      - deepspeed==0.20.4 # Installing it compiles none of its ops.
      - transformers==5.17.0 # conda-forge's does not resolve beside these.
