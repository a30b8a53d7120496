# The libraries that bench/peers compares Lanewise with. `./bazelw peers` creates it on first use.
channels: [conda-forge]
dependencies:
  - python=3.13.16
  - pytorch-cpu=2.14.1
  - numpy=2.5.4
  - numba=0.68.0
  - onednn=3.13.4=omp*
  - openblas=0.3.34=openmp* # So that it shares the other peers' threads.
  - jinja2=3.1.6
  - ml_dtypes=0.5.4
  - pip
  - pip:
      - halide==21.0.0
