#!/bin/bash
# usage: tools/test_cpus.sh [--all | --cpus=NAME,...] [BAZEL TEST ARGUMENTS...]
#
# Runs tests, by default //..., on emulated CPUs: those marked `ci` below, all, or the named ones.
set -euo pipefail
bazelw=$(dirname "$(readlink -f "$0")")/../bazelw

# Lanes that RVV leaves unspecified become ones, which exposes code that relies on them.
rvv=rv64,v=true,rvv_ta_all_1s=true,rvv_ma_all_1s=true
sve=max,sve-default-vector-length
table="
sve128    ci  aarch64      SVE/128        $sve=16
sve256    -   aarch64      SVE/256        $sve=32
sve512    ci  aarch64      SVE/512        $sve=64
sve2048   -   aarch64      SVE/2048       $sve=256
neon      -   aarch64      NEON_BF16/128  max,sve=off
armv8     -   aarch64      NEON/128       cortex-a53
rvv128    ci  riscv64      RVV/128        $rvv,vlen=128
rvv256    -   riscv64      RVV/256        $rvv,vlen=256
rvv512    ci  riscv64      RVV/512        $rvv,vlen=512
rvv1024   -   riscv64      RVV/1024       $rvv,vlen=1024
rv64gc    ci  riscv64      EMU128/128     rv64,v=false
haswell   -   qemu_x86_64  AVX2/256       Haswell
westmere  -   qemu_x86_64  SSE2/128       Westmere
"

names() { awk "NF && $1 { print \$1 }" <<<"$table" | xargs; }

case ${1:-} in
  --all) cpus=$(names "(\$3 != \"qemu_x86_64\" || \"$(uname -m)\" == \"x86_64\")") && shift ;;
  --cpus=*) cpus=$(tr , ' ' <<<"${1#*=}") && shift ;;
  *) cpus=$(names '$2 == "ci"') ;;
esac
for cpu in ${cpus:-none}; do
  if [[ " $(names 1) " != *" $cpu "* ]]; then
    echo "no CPU is called '$cpu'; the choices are: $(names 1)" >&2
    exit 2
  fi
done
[[ " $*" =~ \ [^-] ]] || set -- "$@" //...

status=0
summary=
for cpu in $cpus; do
  read -r _ _ config target model < <(grep "^$cpu " <<<"$table")
  echo "== $cpu: --config=$config, QEMU_CPU=$model"
  start=$SECONDS
  result=passed
  QEMU_CPU=$model LANEWISE_EXPECTED_TARGET=$target "$bazelw" test --config="$config" \
    --test_env=LANEWISE_EXPECTED_TARGET --build_tests_only "$@" || { result=FAILED && status=1; }
  summary+=$(printf '\n%-9s %-14s %s in %d s' "$cpu" "$target" "$result" $((SECONDS - start)))
done
echo "$summary"
exit $status
