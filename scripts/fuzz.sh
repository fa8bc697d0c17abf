#!/usr/bin/env bash
# usage: scripts/fuzz.sh SECONDS
# Builds every tests/*/NAME_fuzz.cpp with libFuzzer, ASan and UBSan, and runs each for that long. A target's
# corpus is build/fuzz/corpus/NAME_fuzz, and grows from run to run. Faults land in build/fuzz.
set -euo pipefail
cd "$(dirname "$0")/.."

mapfile -t targets < <(basename --suffix=.cpp tests/*/*_fuzz.cpp)
cmake --preset fuzz >/dev/null
cmake --build build/fuzz --parallel "$(nproc)" --target "${targets[@]}"
scripts/fuzz_seeds.sh build/fuzz/corpus 2>build/fuzz/seeds.log || { cat build/fuzz/seeds.log; exit 1; }
cd build/fuzz

fuzz() {
  "tests/$2" -max_total_time="$1" -timeout=20 -rss_limit_mb=4096 -close_fd_mask=3 -artifact_prefix="$2-" "corpus/$2" 2>"$2.log" ||
    { tail -n 40 "$2.log"; return 1; }
  echo "$2: $(tail -n 1 "$2.log")"
}
export -f fuzz
printf '%s\n' "${targets[@]}" | xargs -n 1 -P "$(nproc)" bash -c 'fuzz "$@"' fuzz "$1"
