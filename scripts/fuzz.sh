#!/usr/bin/env bash
# usage: scripts/fuzz.sh SECONDS|seeds
# Builds every tests/*/NAME_fuzz.cpp with libFuzzer, ASan and UBSan, and runs each for that long. A target's
# corpus is build/fuzz/corpus/NAME_fuzz, and grows from run to run. Faults land in build/fuzz.
# With "seeds" the build is unoptimised, which is far quicker to make, and each target reads its seeds and a
# fixed few changes of them, in build/seeds. The replays are those that replay_tests left in build/frozen.
set -euo pipefail
cd "$(dirname "$0")/.."

preset=fuzz limit=-max_total_time=$1
[[ $1 != seeds ]] || preset=seeds limit="-runs=100 -seed=1"
export HOTLINE_FROZEN_RUNS=$PWD/build/frozen

mapfile -t targets < <(basename --suffix=.cpp tests/*/*_fuzz.cpp)
cmake --preset "$preset" >/dev/null
cmake --build "build/$preset" --parallel "$(nproc)" --target "${targets[@]}"
cd "build/$preset"
[[ $preset == fuzz ]] || rm -rf corpus
../../scripts/fuzz_seeds.sh corpus 2>seeds.log || { cat seeds.log; exit 1; }

fuzz() {
  # shellcheck disable=SC2086  # The limit may be several options.
  "tests/$2" $1 -timeout=20 -rss_limit_mb=4096 -close_fd_mask=3 -artifact_prefix="$2-" "corpus/$2" 2>"$2.log" ||
    { tail -n 40 "$2.log"; return 1; }
  echo "$2: $(tail -n 1 "$2.log")"
}
export -f fuzz
printf '%s\n' "${targets[@]}" | xargs -n 1 -P "$(nproc)" bash -c 'fuzz "$@"' fuzz "$limit"
