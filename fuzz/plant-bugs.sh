#!/bin/bash
# usage: fuzz/plant-bugs.sh [--executions N] [BUG...]
# Shows that the harnesses can fail.  Plants each bug of fuzz/planted-bugs in a copy of the tree, and fuzzes
# from the seeds until it is found, or for about N executions (50000).
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=fuzz/afl.sh
. fuzz/afl.sh

readonly WORK=$PWD/build/fuzzing/planted
executions=50000
if [ "${1:-}" = --executions ]; then
    executions=${2:?--executions takes a number}
    shift 2
fi

# By content, so that make builds again only what has changed.
restore_sources() {
    local file
    while read -r file; do
        cmp -s "$file" "$WORK/source/$file" || install -D "$file" "$WORK/source/$file"
    done < <(find configure* config.h.in aclocal.m4 Makefile.* build-aux cli fuzz libm* tests -type f)
}

plant() {
    local file edit
    while read -r file edit; do
        cp "$WORK/source/libmcheck/$file" "$WORK/before"
        sed -i "$edit" "$WORK/source/libmcheck/$file"
        ! cmp -s "$WORK/before" "$WORK/source/libmcheck/$file" || die "$1: '$edit' no longer changes $file"
    done < <(sed -n "/^$1 /,/^$/ { /^ /p }" fuzz/planted-bugs)
}

hunt() {
    local bug=$1 harness=$2 program=$WORK/build/fuzz/$2 output=$WORK/$1 input
    rm -rf "$output" "$output".*
    mkdir "$output.seeds"
    cp "fuzz/inputs/$harness"/seed-* "$output.seeds"
    for input in "$output.seeds"/*; do
        if ! { "$program" "$input" >"$output.report" 2>&1; } 2>/dev/null; then
            printf '%-34s found by a seed\n' "$bug"
            return
        fi
    done
    AFL_BENCH_UNTIL_CRASH=1 timed "$output.cpu" afl-fuzz -i "$output.seeds" -o "$output" -s 1 -G 1024 -t 10000 \
        -E "$executions" -- "$program" >"$output.log" 2>&1 || die "AFL++ failed: see $output.log"
    local verdict=found
    (($(statistic saved_crashes "$output") > 0)) || verdict=MISSED status=1
    printf '%-34s %s after %s executions, in %s s of CPU\n' "$bug" $verdict "$(statistic execs_done "$output")" \
        "$(cpu_seconds "$output.cpu")"
    for input in "$output"/default/crashes/id:000000*; do
        [ ! -f "$input" ] || { "$program" "$input" >"$output.report" 2>&1; } 2>/dev/null || true
    done
}

status=0
for bug in "$@"; do
    grep -q "^$bug " fuzz/planted-bugs || die "there is no bug '$bug' in fuzz/planted-bugs"
done
while read -r bug harness; do
    [[ $# = 0 || " $* " == *" $bug "* ]] || continue
    restore_sources
    plant "$bug"
    build_in "$WORK/build" "$WORK/source" afl-clang-fast '-O2 -g' "fuzz/$harness" </dev/null
    hunt "$bug" "$harness" </dev/null
    [ ! -f "$WORK/$bug.report" ] || sed -n '1s/.*not so: /    /p' "$WORK/$bug.report" | cut -c1-150
done < <(grep '^[a-z]' fuzz/planted-bugs)
exit $status
