#!/bin/bash
# Installs Lanewise from a wheel of this checkout, and from the git URL of its last commit, into new
# virtual environments. Then uses each with nothing but the system's compiler on the PATH.
#
# PYTHON chooses the interpreter. It is python3 by default, and must not be that of ./bazelw.
set -euo pipefail
root=$(dirname "$(dirname "$(readlink -f "$0")")")
environment=$("$root/bazelw" env printenv LANEWISE_ENV)

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cp "$root"/examples/python/* "$root/tests/python/installed.py" "$scratch"
cd "$scratch"
export PIP_DISABLE_PIP_VERSION_CHECK=1

# as_user NAME COMMAND...: runs COMMAND in that virtual environment, with a home of its own.
as_user() {
  env -i PATH="$scratch/$1/bin:/usr/bin:/bin" HOME="$scratch/$1/home" "${@:2}"
}

# try_out NAME
try_out() {
  as_user "$1" python example.py
  as_user "$1" python installed.py "$root" "$environment"
  as_user "$1" lanewise info
  as_user "$1" lanewise emit --library example --output-dir "$1/emitted" example.kernel
}

"${PYTHON:-python3}" -m venv wheel
wheel/bin/pip wheel --quiet --no-deps --wheel-dir dist "$root"
wheel/bin/pip install --quiet dist/lanewise-*.whl
try_out wheel
as_user wheel lanewise test --rounds 0 --kernel standardize example.kernel

"${PYTHON:-python3}" -m venv git
git/bin/pip install --quiet "git+file://$root"
try_out git
