#!/usr/bin/env bash
# usage: scripts/sanitize.sh asan|tsan [CTEST OPTION...]
# Builds Hotline and its tests with that preset, and runs them. Reports go to files, so that one also counts
# when it comes from a run that a test expects to fail, or kills.
set -euo pipefail
cd "$(dirname "$0")/.."

cmake --preset "$1" >/dev/null
cmake --build "build/$1" --parallel "$(nproc)"

reports=$(mktemp -d)
trap 'rm -rf "$reports"' EXIT
chmod 1777 "$reports" # Some tests run as an ordinary user.
export ASAN_OPTIONS=log_path=$reports/asan UBSAN_OPTIONS=log_path=$reports/ubsan:print_stacktrace=1
export TSAN_OPTIONS=log_path=$reports/tsan

# In these the recorder must read a process within its first or last moments, which a sanitizer makes it too slow
# for. They run all the same, and only their sanitizer reports count.
races=(BusyWaitingIsNamed ChildrenOfTenMilliseconds EveryKindOfFrame HotLineAndItsHandlers NamesAScriptThatIsGone
  NamesAShortRunOfJavac OnlyStacksThatCanExist ReadsThreadNamesUnder RealCodeHasCompleteStacks
  RedefinedMethodsLendNoNames UnderTheJitOnly)
pattern=$(IFS='|' && echo "${races[*]}")

status=0
run=(ctest --test-dir "build/$1" --parallel "$(nproc)")
if (($# > 1)); then
  "${run[@]}" --output-on-failure "${@:2}" || status=$?
else
  "${run[@]}" --output-on-failure --exclude-regex "$pattern" || status=$?
  "${run[@]}" --tests-regex "$pattern" || echo "These may fail for lack of speed alone." >&2
fi
[[ -z $(ls "$reports") ]] || { tail --verbose --lines +1 "$reports"/*; status=1; }
exit "$status"
