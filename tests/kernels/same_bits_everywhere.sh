#!/bin/bash
# Checks that every library map gives the same bits natively, on NEON and SVE, and on RVV.
# Needs `./bazelw setup-cross`.
set -euo pipefail
cd "$(dirname "$0")/../.."
digests=$(mktemp -d)
trap 'rm -r "$digests"' EXIT

record() {
  LANEWISE_DIGESTS=$digests/$1 ./bazelw run "${@:2}" //tests/kernels:same_bits_test
}

record native
QEMU_CPU=max,sve-default-vector-length=64 record aarch64 --config=aarch64
QEMU_CPU=rv64,v=true,rvv_ta_all_1s=true,rvv_ma_all_1s=true,vlen=256 record riscv64 --config=riscv64

diff "$digests/native" "$digests/aarch64"
diff "$digests/native" "$digests/riscv64"
echo "$(wc -l <"$digests/native") maps give the same bits on all three architectures"
