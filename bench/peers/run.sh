#!/bin/bash
# usage: bench/peers/run.sh [--threads N] [--sizes L1 L2 L3 memory] [--json FILE]
set -euo pipefail
cd "$(dirname "$(readlink -f "$0")")/../.."

./bazelw build //python:site
# With these settings, a peer that allocates its output reuses memory and pays for no page faults.
./bazelw torch PYTHONPATH="$(readlink -f bazel-bin/python/site)" \
  MALLOC_MMAP_MAX_=0 MALLOC_TRIM_THRESHOLD_=17179869184 python -B -m bench.peers.compare "$@"
