#!/usr/bin/env bash
# usage: threads.sh LIBMCHECK [RUNS [SIZES]]
# Runs threads.c with SIZES "logarithmic" (even over powers of two) or "uniform" (over bytes).  Memory is compared
# with glibc's in one arena, its thriftiest setting, and throughput with default glibc's.  Figures are medians.
set -euo pipefail
library=$(realpath "${1:?usage: threads.sh LIBMCHECK [RUNS [SIZES]]}")
runs=${2:-3}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cc -O2 -fno-builtin -pthread "$(dirname "$0")/threads.c" -o "$scratch/threads"

# median NAME AWK-EXPRESSION
median() {
    awk "{ print $2 }" "$scratch/$1" | sort -g | awk '{ value[NR] = $1 } END { print value[int((NR + 1) / 2)] }'
}

ratio() {
    awk -v a="$1" -v b="$2" 'BEGIN { printf "%.2f", a / b }'
}

# shellcheck disable=SC2016 # awk's fields
readonly RATE='$1' MIDWAY='$(int(NF / 2) + 1)' AT_END='$NF'
for sizes in ${3:-logarithmic}; do
    rm -f "$scratch"/{glibc,one-arena,libmcheck}
    for ((run = 0; run < runs; run++)); do
        "$scratch/threads" "$sizes" >>"$scratch/glibc"
        MALLOC_ARENA_MAX=1 "$scratch/threads" "$sizes" >>"$scratch/one-arena"
        LD_PRELOAD=$library "$scratch/threads" "$sizes" >>"$scratch/libmcheck"
    done
    printf '%-12s %14s %12s %12s\n' "$sizes" replacements/s 'MiB midway' 'MiB at end'
    for name in glibc one-arena libmcheck; do
        printf '%-12s %14s %12s %12s\n' $name "$(median $name "$RATE")" "$(median $name "$MIDWAY")" \
            "$(median $name "$AT_END")"
    done
    echo "libmcheck has $(ratio "$(median libmcheck "$RATE")" "$(median glibc "$RATE")") of glibc's throughput" \
        "in $(ratio "$(median libmcheck "$AT_END")" "$(median one-arena "$AT_END")") of one arena's memory"
done
