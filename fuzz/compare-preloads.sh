#!/bin/bash
# usage: fuzz/compare-preloads.sh [EXECUTIONS]
# Fuzzes preloaded.c on glibc, libmcheck and AFL++'s libdislocator, in both of AFL++'s modes.  Prints whether
# its one-byte overflow is found, and the speed of the mended program, in about so many executions (20000).
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=fuzz/afl.sh
. fuzz/afl.sh

readonly WORK=$PWD/build/fuzzing/preloads EXECUTIONS=${1:-20000}
readonly LIBMCHECK=${LIBMCHECK:-$PWD/build/lib/heapward/libmcheck.so}
readonly DISLOCATOR=${AFL_PATH:-/usr/lib/afl}/libdislocator.so
[ -f "$LIBMCHECK" ] || die "there is no $LIBMCHECK; run ./dev build"

rm -rf "$WORK"
mkdir -p "$WORK/seeds"
printf 'name,street,town,code,1,22,333,4444' >"$WORK/seeds/line"

# fuzz PROGRAM, under $library and $options
fuzz() {
    rm -rf "$WORK/out" "$WORK/cpu"
    (
        [ -z "$library" ] || export AFL_PRELOAD=$library MCHECK_OPTIONS=$options
        AFL_BENCH_UNTIL_CRASH=1 timed "$WORK/cpu" afl-fuzz -i "$WORK/seeds" -o "$WORK/out" -s 1 -t 10000 \
            -E "$EXECUTIONS" -- "$1" >"$WORK/log" 2>&1 </dev/null
    ) || die "AFL++ failed: see $WORK/log"
}

for mode in FORK_SERVER PERSISTENT; do
    afl-clang-fast -O1 -D$mode fuzz/preloaded.c -o "$WORK/faulty"
    afl-clang-fast -O1 -D$mode -DFIXED fuzz/preloaded.c -o "$WORK/mended"
    printf '%-16s %-24s %s\n' "${mode,,}" 'the overflow' 'executions a CPU second'
    for allocator in glibc libmcheck-{fast,full,guard} libdislocator; do
        case $allocator in
        glibc) library='' options='' ;;
        libdislocator) library=$DISLOCATOR options='' ;;
        *) library=$LIBMCHECK options=level=${allocator#*-},seed=1 ;;
        esac
        fuzz "$WORK/faulty"
        (($(statistic saved_crashes "$WORK/out") > 0)) && verdict=found || verdict=missed
        verdict+=" in $(statistic execs_done "$WORK/out")"
        fuzz "$WORK/mended"
        (($(statistic saved_crashes "$WORK/out") == 0)) || die "a false alarm under $allocator: see $WORK/out"
        printf '%-16s %-24s %s\n' "$allocator" "$verdict" \
            "$(awk -v count="$(statistic execs_done "$WORK/out")" '{ printf "%d", count / ($1 + $2) }' "$WORK/cpu")"
    done
done
