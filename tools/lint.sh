#!/bin/bash
# usage: tools/lint.sh [--fix] [--no-tidy] [PATH...]
#
# Checks the files under each PATH, or the whole repository, with clang-format, buildifier, ruff,
# mypy and clang-tidy. --fix first applies what the formatters can; --no-tidy skips the slow step.
set -euo pipefail
root=$(dirname "$(dirname "$(readlink -f "$0")")")

fix=false
tidy=true
paths=()
for argument in "$@"; do
  case $argument in
    --fix) fix=true ;;
    --no-tidy) tidy=false ;;
    -*) echo "usage: $0 [--fix] [--no-tidy] [PATH...]" >&2 && exit 2 ;;
    *) paths+=("$(realpath --canonicalize-existing --relative-to="$root" "$argument")") ;;
  esac
done
cd "$root"
PATH=$(./bazelw env printenv PATH)
listing=$(git -c core.quotePath=false ls-files --cached --others --exclude-standard --deduplicate \
  -- "${paths[@]}" ':!generated/snapshot')

failed=()

# check PATTERN COMMAND...: runs COMMAND on the files whose paths match PATTERN, if there are any.
check() {
  local pattern=$1 file files=()
  shift
  while read -r file; do
    [[ -f $file ]] && files+=("$file")
  done < <(grep --perl-regexp "$pattern" <<<"$listing")
  ((${#files[@]} == 0)) || "$@" "${files[@]}" || failed+=("$1")
}

# Asks //tools:clang_tidy.bzl for the verdict on each file, from the targets that compile it.
clang_tidy() {
  local targets
  targets=$(./bazelw query --keep_going --noshow_progress --ui_event_filters=-info,-warning,-error \
    "kind('cc_.* rule', same_pkg_direct_rdeps(set($*)))") || (($? == 3)) || return
  [[ -n $targets ]] || return 0
  xargs ./bazelw build --keep_going --show_result=0 --aspects=//tools:clang_tidy.bzl%clang_tidy \
    --output_groups="$(IFS=, && echo "$*")" <<<"$targets"
}

cpp='\.(c|cc|h)$'
starlark='(^|/|\.)(BUILD|WORKSPACE|bzl|bazel)$'
python='\.pyi?$'
# The first kind asks for rules that Bazel would have to download, the second for boilerplate.
warnings=$(echo -native-{cc-{binary,common,import,info,library,test,toolchain},sh-{binary,test}} \
  -function-docstring-{args,return} | tr ' ' ,)
if $fix; then
  check "$cpp" clang-format -i
  check "$starlark" buildifier --lint=fix --warnings="$warnings"
  check "$python" ruff check --quiet --fix-only
  check "$python" ruff format --quiet
fi
check "$cpp" clang-format --dry-run --Werror
check "$starlark" buildifier --mode=check --lint=warn --warnings="$warnings"
check "$python" ruff check --quiet
check "$python" ruff format --quiet --diff
check '^(?!tests/)(?!.*(_test|/conftest)\.py$).*\.py$' mypy --no-error-summary
if $tidy; then check '\.cc$' clang_tidy; fi

if ((${#failed[@]} > 0)); then
  echo "lint failed: ${failed[*]}" >&2
  exit 1
fi
echo "lint passed"
