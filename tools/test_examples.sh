#!/bin/bash
# usage: tools/test_examples.sh [--work=DIR] [ROUTE...]
#
# Builds each example outside the checkout, as docs/integration.md says to, and runs it. The routes
# are bazel, cmake, c, vendored, aarch64 and riscv64; the last two need `./bazelw setup-cross`.
# --work keeps the builds in DIR, so that the next run is incremental.
set -euo pipefail
root=$(dirname "$(dirname "$(readlink -f "$0")")")

all=(bazel cmake c vendored aarch64 riscv64)
routes=()
work=
for argument in "$@"; do
  if [[ $argument == --work=?* ]]; then
    work=$(realpath --canonicalize-missing "${argument#*=}")
  elif [[ " ${all[*]} " == *" $argument "* ]]; then
    routes+=("$argument")
  else
    echo "usage: $0 [--work=DIR] [ROUTE...]; the routes are: ${all[*]}" >&2 && exit 2
  fi
done
if [[ -z $work ]]; then
  work=$(mktemp -d)
  trap 'rm -rf "$work"' EXIT
fi
mkdir -p "$work"
cd "$work"

# The environment lends Highway, DLPack, Python and the cross compiler. Its PATH is not used.
environment=$("$root/bazelw" env printenv LANEWISE_ENV)
python=$environment/bin/python
export CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)} CMAKE_GENERATOR=Ninja
export PYTHONDONTWRITEBYTECODE=1

lanewise() { PYTHONPATH=$root:$root/python "$python" -m lanewise "$@"; }

# copy EXAMPLE DIRECTORY: copies the example, and enters the copy.
copy() {
  mkdir -p "$2"
  cp --archive "$root/examples/$1/." "$2"
  cd "$2"
}

route_bazel() {
  copy bazel bazel
  mkdir -p third_party
  ln --symbolic --force --no-target-directory "$root" third_party/lanewise
  # The sandbox hides /tmp by default, and the checkout that the link leads to may be there.
  third_party/lanewise/bazelw --batch --output_base="$work/bazel-output" \
    run --sandbox_add_mount_pair=/tmp //:convert
}

# The system's g++ builds it, once for two examples. Like many packages, it is then moved.
install_package() {
  cmake -S "$root" -B package-build -DCMAKE_CXX_COMPILER=g++ -DCMAKE_PREFIX_PATH="$environment" \
    -DLANEWISE_SPECS="$root/dsl/kernels/accumulate.kernel"
  cmake --build package-build
  rm -rf installed "the package"
  cmake --install package-build --prefix "$work/installed" >/dev/null
  mv installed "the package"
}

build_on_package() {
  cmake -B build -DCMAKE_CXX_COMPILER=g++ -DCMAKE_PREFIX_PATH="$work/the package" \
    -DLANEWISE_INTERPRETER="$python" "$@"
  cmake --build build
}

route_cmake() {
  install_package
  copy cmake cmake
  touch ./*.kernel # An earlier run has edited one.
  # Distributions build with this flag, which changes __BASE_FILE__.
  build_on_package -DCMAKE_CXX_FLAGS="-ffile-prefix-map='$work'=/elsewhere"
  build/signal

  printf '\n\n@kernel\ndef added_later(x: InOut[f32[...]]):\n    x += 1\n' >>levels.kernel
  cmake --build build
  build/signal | grep levels.added_later
}

route_c() {
  install_package
  copy c c
  build_on_package -DCMAKE_C_FLAGS="-pedantic-errors -Wall -Wextra -Werror"
  build/rows
}

# No Lanewise flag is given, and main.cc fails if g++ has fused a multiply and an add.
route_vendored() {
  copy vendored vendored
  lanewise emit --runtime --library filters --output-dir lanewise filters.kernel
  make --silent --jobs="$CMAKE_BUILD_PARALLEL_LEVEL" CXX=g++ CXXFLAGS=-O2 \
    CPPFLAGS="-isystem '$environment/include'" \
    LDFLAGS="-L'$environment/lib' -Wl,-rpath,'$environment/lib'"
  ./filters
}

# board CPU DEBIAN_ARCHITECTURE QEMU_CPU/TARGET...: the C++ example and the Python package.
board() {
  local cpu=$1 cross sysroot run
  cross=$("$root/bazelw" env printenv LANEWISE_CROSS) ||
    { echo "the $cpu route needs './bazelw setup-cross'" >&2 && exit 1; }
  sysroot=$("$root/tools/debian_sysroot.sh" "$2")
  shift 2

  # No Highway 1.4 source is packaged, so these are its headers and Debian's CPU detection.
  mkdir -p highway/hwy dlpack
  cp --archive "$cross"/highway/hwy/*.cc "$environment"/include/hwy/. highway/hwy
  cp --archive "$environment/include/dlpack" dlpack

  copy vendored "$cpu"
  lanewise emit --python --library filters --output-dir lanewise filters.kernel
  local compiler=("$environment/bin/clang++" --target="$cpu-linux-gnu" --sysroot="$sysroot")
  cmake -B build -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR="$cpu" \
    -DCMAKE_CXX_COMPILER="${compiler[0]}" -DCMAKE_CXX_COMPILER_TARGET="$cpu-linux-gnu" \
    -DCMAKE_SYSROOT="$sysroot" -DCMAKE_{EXE,MODULE}_LINKER_FLAGS=-fuse-ld=lld \
    -DLANEWISE_HIGHWAY_SOURCE="${LANEWISE_HIGHWAY_SOURCE:-$work/highway}" \
    -DLANEWISE_DLPACK_INCLUDE="$work/dlpack" -DLANEWISE_PYTHON=ON -DLANEWISE_INTERPRETER="$python" \
    -DLANEWISE_PYTHON_INCLUDE="$(echo "$sysroot"/usr/include/python3.*)" \
    -DLANEWISE_NUMPY_INCLUDE="$sysroot/usr/lib/$cpu-linux-gnu/python3-numpy/numpy/_core/include"
  cmake --build build

  local qemu=("$cross/bin/qemu-$cpu" -L "$sysroot")
  for run in "$@"; do
    QEMU_CPU=${run%/*} "${qemu[@]}" build/filters | grep "right on ${run#*/}$"
  done
  QEMU_CPU=${1%/*} PYTHONPATH=build/lanewise/site PYTHONDONTWRITEBYTECODE='' \
    LANEWISE_CACHE=$PWD/cache CXX="${compiler[*]@Q} -fuse-ld=lld" \
    "${qemu[@]}" "$sysroot/usr/bin/python3" check.py | grep "right on ${1#*/}$"
}

route_aarch64() {
  board aarch64 arm64 max,pauth-impdef=on/SVE max,sve=off/NEON_BF16 cortex-a53/NEON
}

route_riscv64() {
  board riscv64 riscv64 rv64,v=true,vlen=256,rvv_ta_all_1s=true/RVV rv64,v=false/EMU128
}

status=0
summary=
((${#routes[@]} > 0)) || routes=("${all[@]}")
for route in "${routes[@]}"; do
  echo "== $route"
  start=$SECONDS
  result=passed
  "route_$route" & # Called in a condition, it would ignore `set -e`.
  wait $! || { result=FAILED && status=1; }
  summary+=$(printf '\n%-9s %s in %d s' "$route" "$result" $((SECONDS - start)))
done
echo "$summary"
exit $status
