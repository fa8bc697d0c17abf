#!/usr/bin/env bash
# usage: scripts/fuzz_seeds.sh FOLDER
# Fills FOLDER/NAME_fuzz with small real files for each fuzz target: from nothing, a fuzzer would spend its
# time on magic numbers. Needs build/hotline.
set -euo pipefail
root=$(realpath "$(dirname "$0")/..")
hotline=$root/build/hotline
mkdir -p "$1"
cd "$1"
basename --suffix=.cpp "$root"/tests/*/*_fuzz.cpp | xargs mkdir -p
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# shared TARGET FIND-TEST...: the public test files, where they are present.
shared() {
  [[ -d $root/../shared/data ]] || return 0
  find "$root/../shared/data/" -type f -size -200k \( "${@:2}" \) -exec cp --no-preserve=mode -t "$1" {} +
}

places=$root/tests/symbols/programs/places.cpp
g++ -O2 -g "$places" -o elf_fuzz/gcc
g++ -O2 -gdwarf-4 -gz -fno-asynchronous-unwind-tables "$places" -o elf_fuzz/gcc-dwarf4-compressed
clang++ -O2 -g "$places" -o elf_fuzz/clang
strip elf_fuzz/gcc -o elf_fuzz/stripped
echo 'package main; func main() {}' >"$work/tiny.go"
GOCACHE=$work/go-cache go build -ldflags='-s -w' -o elf_fuzz/go "$work/tiny.go"
objcopy --dump-section .gopclntab=go_table_fuzz/tiny elf_fuzz/go "$work/copy"

gcc -O2 -g -pthread "$root/tests/record/programs/split.c" -o "$work/split"
"$hotline" record -o "$work/native" -- "$work/split" 0.05 2
# shellcheck disable=SC2016  # The variable is PHP's.
"$hotline" count -o "$work/php" -- php -r 'function f($n) { return $n ? f($n - 1) : 0; } f(3);'
for name in native php; do
  tail --bytes +13 "$work/$name" >"recording_fuzz/$name"
  # The first chunk's records. zstd complains of the chunks that follow.
  tail --bytes +29 "$work/$name" | zstd --decompress -qq >"recording_fuzz/$name-records" || true
  "$hotline" export "$work/$name" --format folded --by line -o "folded_fuzz/$name"
  "$hotline" export "$work/$name" --format pprof -o "gzip_fuzz/$name.gz"
done
shared gzip_fuzz -name '*.gz'
for file in gzip_fuzz/*.gz; do gunzip --stdout "$file" >"pprof_fuzz/$(basename "$file" .gz)"; done

perf record --quiet --no-buildid-cache -e cpu-clock -F 200 --call-graph dwarf,1024 -o - "$work/split" 0.05 >perf_data_fuzz/dwarf
perf script -i - -F +pid,+srcline <perf_data_fuzz/dwarf >perf_script_fuzz/dwarf
node --cpu-prof --cpu-prof-dir cpuprofile_fuzz -e 'for (let i = 0; i < 1e7; ++i);'
valgrind --quiet --tool=callgrind --dump-instr=yes --collect-jumps=yes --callgrind-out-file="$work/calls" true
head --lines 400 "$work/calls" >callgrind_fuzz/valgrind
"$hotline" export "$work/native" --format callgrind -o callgrind_fuzz/export
java -XX:StartFlightRecording=filename=jfr_fuzz/busy,settings=none,+jdk.ExecutionSample#enabled=true,+jdk.ExecutionSample#period=20ms \
  "$root/tests/formats/programs/Busy.java" 100
shared perf_data_fuzz -name 'perf.data.*' -o -name '*.data'
shared folded_fuzz -path '*/folded/*.txt' -o -name '*.folded'
shared watcom_fuzz -name '*.smp'
shared codexl_fuzz -name '*.jnc' -o -name '*.jcl'
shared perf_map_fuzz -name '*perf-map*'

(cd "$work" && node --perf-prof --no-opt -e 0)
head --bytes 20000 "$work"/jit-*.dump >jitdump_fuzz/node
cp "$root"/tests/v8/programs/{cart.js.map,known.js} source_map_fuzz

javac -d class_file_fuzz "$root/tests/count/programs/Traps.java"
echo 'class Tiny { public static void main(String[] all) { for (String each : all) each.length(); } }' >"$work/Tiny.java"
javac -d "$work" "$work/Tiny.java"
java "-agentpath:$root/build/lib/hotline/libhotline-jvm.so=$work/results" -cp "$work" Tiny a
head --bytes 60000 "$work/results" | tail --bytes +20 >results_fuzz/java

# Each frozen run as it is, and with a fault in every few reads: see tests/replay/damaged_run.h.
for ((run = 0; run < $(find "$root/build/frozen" -type f | wc -l); ++run)); do
  printf '%b' "\\0$(printf %o "$run")" >"replay_fuzz/$run"
  { cat "replay_fuzz/$run" && for ((fault = 0; fault < 200; ++fault)); do
    printf '%b' "\\03\\0$(printf %o "$run")\\0$(printf %o "$fault")\\0$(printf %o $((fault * 37 % 256)))"
  done; } >"replay_fuzz/$run-damaged"
done
