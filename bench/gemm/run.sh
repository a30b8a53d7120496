#!/bin/bash
# Times the library's matrix products beside oneDNN and OpenBLAS, which it installs on first use.
# docs/gemm.md describes the arguments and the method.
set -euo pipefail

cd "$(dirname "$(readlink -f "$0")")/../.."
peers=${XDG_CACHE_HOME:-$HOME/.cache}/lanewise/gemm-peers
if [[ ! -e $peers/.complete ]]; then
  conda=$(type -P micromamba mamba conda | head -n 1) || true
  "${conda:-${MAMBA_EXE:-${CONDA_EXE:?install micromamba, mamba or conda}}}" create --yes \
    --prefix "$peers" --override-channels --channel conda-forge 'onednn=3.13.4=omp*' openblas=0.3.34
  touch "$peers/.complete"
fi
ln -sfn "$peers/include" bench/gemm/peers

# The first two would stop OpenBLAS from choosing its best kernels. The timeout stops its idle
# threads from spinning through the other libraries' turns.
unset OPENBLAS_CORETYPE OPENBLAS_L2_SIZE
export OPENBLAS_THREAD_TIMEOUT=22
exec ./bazelw run --define=has_gemm_peers=1 --define=gemm_peers="$peers" //bench/gemm -- "$@"
