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
export HOTLINE_PLAIN_BUILD=$PWD/build/hotline # See tests/support/racing.h.

status=0
ctest --test-dir "build/$1" --parallel "$(nproc)" --output-on-failure "${@:2}" || status=$?
[[ -z $(ls "$reports") ]] || { tail --verbose --lines +1 "$reports"/*; status=1; }
exit "$status"
