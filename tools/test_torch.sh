#!/bin/bash
# usage: tools/test_torch.sh [PYTEST_ARGUMENT...]
#
# Runs tests/python/torch/ against the built package, in the environment that has PyTorch.
set -euo pipefail
cd "$(dirname "$(readlink -f "$0")")/.."

./bazelw build //python:site
./bazelw torch PYTHONPATH="$(readlink -f bazel-bin/python/site)" PYTHONDONTWRITEBYTECODE=1 \
  PYTHONNOUSERSITE=1 \
  python -P -m pytest -p no:cacheprovider -o testpaths=tests/python/torch \
  -o pythonpath=tests/python/torch "$@"
