# Everything that builds, tests and lints Lanewise. ./bazelw creates it on first use.
channels: [conda-forge]
dependencies:
  - bazel=7.7.1
  - openjdk=21.0.10
  - clangxx=22.1.0
  - clang-tools=22.1.0
  - lld=22.1.0
  - llvm-tools=22.1.0
  - libhwy=1.4.0
  - gtest=1.18.0
  - benchmark=1.9.5
  - dlpack=1.3
  - python=3.13.16
  - jinja2=3.1.6
  - nanobind=2.12.0
  - numpy=2.5.4
  - ml_dtypes=0.5.4
  - pytest=9.1.1
  - hypothesis=6.170.1
  - ruff=0.16.9
  - mypy=1.20.0
  - buildifier=8.5.1
