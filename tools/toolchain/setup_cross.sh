#!/bin/bash
# Fills the directory $1 with what cross builds and emulated tests need. `./bazelw setup-cross`
# calls it. Needs Debian 12 or later.
set -euo pipefail
out=$1

packages=(g++-aarch64-linux-gnu g++-riscv64-linux-gnu debian-archive-keyring xz-utils)
[[ $(uname -m) == aarch64 ]] && packages[0]=g++
if ! type -P apt-get >/dev/null; then
  echo "setup-cross: cross builds take their libraries from Debian, and apt-get is missing" >&2
  exit 1
fi
as_root=()
((EUID == 0)) || as_root=(sudo)
mirror() {
  apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | sort -u | sed -n 1p
}
if ! dpkg --status "${packages[@]}" &>/dev/null || [[ -z $(mirror) ]]; then
  "${as_root[@]}" apt-get -q update
  "${as_root[@]}" apt-get -q install --yes --no-install-recommends "${packages[@]}"
fi
if [[ -z $(mirror) ]]; then
  echo "setup-cross: apt knows no Debian mirror to take QEMU and library sources from" >&2
  exit 1
fi

# The rest comes from Debian 13, because Debian 12's QEMU crashes on RVV conversions. A private apt
# state leaves the system's sources untouched.
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
mkdir -p lists/partial cache/archives/partial empty
touch status
keyring=/usr/share/keyrings/debian-archive-keyring.gpg
for kind in deb deb-src; do
  echo "$kind [arch=$(dpkg --print-architecture) signed-by=$keyring] $(mirror) trixie main"
done >sources.list
apt=(apt-get -q -o Dir::Etc::SourceList="$work/sources.list" -o Dir::Etc::SourceParts="$work/empty"
  -o Dir::State::Lists="$work/lists" -o Dir::State::status="$work/status"
  -o Dir::Cache="$work/cache" -o Acquire::Languages=none -o APT::Sandbox::User="$(id -un)")
"${apt[@]}" update
"${apt[@]}" download qemu-user
"${apt[@]}" source --download-only highway googletest benchmark

mkdir -p "$out/bin"
dpkg-deb --fsys-tarfile qemu-user_*.deb |
  tar x -C "$out/bin" --strip-components=3 ./usr/bin/qemu-{aarch64,riscv64,x86_64}
for library in highway googletest benchmark; do
  mkdir "$out/$library"
  tar xf "$library"_*.orig.tar.?z -C "$out/$library" --strip-components=1
done
