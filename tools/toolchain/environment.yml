# Everything that builds, tests and lints Lanewise. ./bazelw creates it on first use.
channels: [conda-forge]
dependencies:
  - bazel=7.7.1
  - openjdk=21
  - clangxx=22.1.0
  - clang-tools=22.1.0
  - lld=22.1.0
  - llvm-tools=22.1.0
  - libhwy=1.4.0
  - gtest=1.18.0
  - benchmark=1.9.5
  - dlpack=1.3
  - python=3.13
  - jinja2=3.1.6
  - nanobind=2.12.0
  - numpy=2.5
  - ml_dtypes
  - pytest
  - hypothesis
  - ruff
  - mypy
  - buildifier
