#!/bin/bash
# usage: tools/debian_sysroot.sh arm64|riscv64
#
# Prints the directory of a Debian 13 system for that architecture, with the C++ library, Python and
# NumPy, and unpacks it on first use. It stands in for a board. Needs `./bazelw setup-cross`.
set -euo pipefail
architecture=${1:?usage: $0 arm64|riscv64}
hash=$(grep -v '^ *#' "$0" | sha256sum | cut -c1-12)
root=${XDG_CACHE_HOME:-$HOME/.cache}/lanewise/sysroot-$architecture-$hash

unpack() {
  work=$(mktemp -d "$root.XXXXXX")
  trap 'rm -rf "$work"' EXIT
  mkdir -p "$work"/{lists/partial,cache/archives/partial,empty,root}
  touch "$work/status"
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | sed -n 1p)
  echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror trixie main" \
    >"$work/sources.list"
  # A private apt state leaves the system's untouched.
  apt=(apt-get -qq -o Dir::Etc::SourceList="$work/sources.list" -o Dir::Cache="$work/cache"
    -o Dir::Etc::SourceParts="$work/empty" -o Dir::State::Lists="$work/lists"
    -o Dir::State::status="$work/status" -o Dir::State::extended_states="$work/states"
    -o APT::Architecture="$architecture" -o APT::Architectures="$architecture"
    -o Acquire::Languages=none -o APT::Sandbox::User="$(id -un)")
  "${apt[@]}" update
  "${apt[@]}" install --download-only --no-install-recommends \
    libstdc++-14-dev libpython3-dev python3-numpy python3-jinja2
  for package in "$work"/cache/archives/*.deb; do dpkg-deb --extract "$package" "$work/root"; done

  # What the packages' installation scripts would have linked.
  ln -s usr/lib "$work/root/lib"
  for library in "$work"/root/usr/lib/*-linux-gnu/{blas,lapack}/lib*.so.3; do
    ln --symbolic --relative "$library" "$(dirname "$library")/.."
  done
  mv --no-target-directory "$work/root" "$root"
}

[[ -d $root ]] || unpack >&2
echo "$root"
