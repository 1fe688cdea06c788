#!/bin/bash
# usage: fuzz/compare-preloads.sh [EXECUTIONS]
# Fuzzes preloaded.c on glibc, libmcheck and AFL++'s libdislocator, in both of AFL++'s modes.  Prints whether
# its one-byte overflow is found, whether that crash repeats, and the speed of the mended program.  Each run
# has about so many executions (5000), and ten times as many in persistent mode.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=fuzz/afl.sh
. fuzz/afl.sh

readonly WORK=$PWD/build/fuzzing/preloads EXECUTIONS=${1:-5000} REPLAYS=20
readonly LIBMCHECK=${LIBMCHECK:-$PWD/build/lib/heapward/libmcheck.so}
readonly DISLOCATOR=${AFL_PATH:-/usr/lib/afl}/libdislocator.so
readonly ROW='%-16s %-18s %-10s %s\n'
[[ $EXECUTIONS =~ ^[1-9][0-9]*$ ]] || die "the number of executions cannot be '$EXECUTIONS'"
[ -f "$LIBMCHECK" ] || die "there is no $LIBMCHECK; run ./dev build"
[ -f "$DISLOCATOR" ] || die "there is no $DISLOCATOR; install AFL++, or set AFL_PATH"

# choose ALLOCATOR: sets `library` and `options`, for the functions below.
choose() {
    case $1 in
    glibc) library='' options='' ;;
    libdislocator) library=$DISLOCATOR options='' ;;
    *) library=$LIBMCHECK options=level=${1#libmcheck-},seed=1 ;;
    esac
}

# fuzz PROGRAM EXECUTIONS: succeeds if it finds a crash.
fuzz() {
    rm -rf "$WORK/out" "$WORK/cpu"
    (
        [ -z "$library" ] || export AFL_PRELOAD=$library MCHECK_OPTIONS=$options
        AFL_BENCH_UNTIL_CRASH=1 timed "$WORK/cpu" afl-fuzz -i "$WORK/seeds" -o "$WORK/out" -s 1 -t 10000 \
            -E "$2" -- "$1" >"$WORK/log" 2>&1 </dev/null
    ) || die "AFL++ failed: see $WORK/log"
    (($(statistic saved_crashes "$WORK/out") > 0))
}

# replay PROGRAM: prints how often the last run's crash comes again, without AFL++.
replay() {
    local crashes=("$WORK"/out/default/crashes/id*) again=0
    for _ in $(seq $REPLAYS); do
        LD_PRELOAD=$library MCHECK_OPTIONS=$options "$1" <"${crashes[0]}" || again=$((again + 1))
    done 2>/dev/null
    echo "$again of $REPLAYS"
}

# compare TITLE EXECUTIONS [COMPILER-FLAG...]
# shellcheck disable=SC2059 # ROW is a format
compare() {
    local allocator verdict repeats
    afl-clang-fast -O1 "${@:3}" fuzz/preloaded.c -o "$WORK/faulty"
    afl-clang-fast -O1 "${@:3}" -DFIXED fuzz/preloaded.c -o "$WORK/mended"
    printf "$ROW" "$1" 'the overflow' repeats 'executions a CPU second'
    for allocator in glibc libmcheck-{fast,full,guard} libdislocator; do
        choose "$allocator"
        verdict=missed repeats=''
        if fuzz "$WORK/faulty" "$2"; then
            verdict=found repeats=$(replay "$WORK/faulty")
        fi
        verdict+=" in $(statistic execs_done "$WORK/out")"
        ! fuzz "$WORK/mended" "$2" || die "a false alarm under $allocator: see $WORK/out"
        printf "$ROW" "$allocator" "$verdict" "$repeats" \
            "$(awk -v count="$(statistic execs_done "$WORK/out")" '{ printf "%d", count / ($1 + $2) }' "$WORK/cpu")"
    done
}

rm -rf "$WORK"
mkdir -p "$WORK/seeds"
printf 'name,street,town,code,1,22,333,4444' >"$WORK/seeds/line"
compare 'fork server' "$EXECUTIONS"
compare '25 passes' "$EXECUTIONS" -DPASSES=25
compare persistent $((10 * EXECUTIONS)) -DPERSISTENT
