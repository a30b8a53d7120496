#!/bin/bash
# usage: bench/peers/run.sh [--no-build] [OPTION...]
#
# Times the library's kernels beside their peers, which it installs on first use. --help lists the
# options, and docs/comparison.md describes the method.
set -euo pipefail
cd "$(dirname "$(readlink -f "$0")")/../.."

if [[ ${1:-} == --no-build ]]; then
  shift
else
  prefix=$(./bazelw peers python -c 'import sys; print(sys.prefix)')
  mkdir -p bench/peers/libraries
  ln -sf "$prefix"/include/{oneapi,cblas.h,openblas_config.h} \
    "$prefix"/lib/{libdnnl.so.3,libopenblas.so.0} bench/peers/libraries
  ./bazelw build //python:site //bench/peers:native.so
fi
exec ./bazelw peers PYTHONPATH="$(readlink -f bazel-bin/python/site)" PYTHONNOUSERSITE=1 \
  python -m bench.peers.main "$@"
