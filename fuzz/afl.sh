# shellcheck shell=bash
# Sourced by the scripts that run AFL++.

# With these it asks for no change to the system, and shares the machine with other work.
export AFL_SKIP_CPUFREQ=1 AFL_NO_AFFINITY=1 AFL_I_DONT_CARE_ABOUT_MISSING_CRASHES=1 AFL_NO_UI=1 AFL_QUIET=1
export AFL_FORKSRV_INIT_TMOUT=60000 AFL_FAST_CAL=1
# An input may name any module, whose symbols must not be fetched; and GLib must not hide blocks from ASan.
export DEBUGINFOD_URLS='' G_SLICE=always-malloc
ulimit -S -c 0

die() {
    echo "${0##*/}: $*" >&2
    exit 2
}

# For the heap's harnesses.  Hardly a byte of a program can go without a change in its coverage, so trimming
# would only use up executions.
use_heap_settings() {
    export AFL_LLVM_DENYLIST=$PWD/fuzz/heap/uninstrumented AFL_DISABLE_TRIM=1
}

# build_in FOLDER SOURCE-FOLDER COMPILER FLAGS MAKE-TARGET...
build_in() {
    mkdir -p "$1"
    {
        [ -f "$1/Makefile" ] || (cd "$1" && "$2/configure" CC="$3" CFLAGS="$4")
        make -C "$1" -j"$(nproc)" "${@:5}"
    } >"$1/build.log" 2>&1 || die "cannot build ${*:5}:"$'\n'"$(tail -n 20 "$1/build.log")"
}

# statistic NAME OUTPUT-FOLDER: its sum over the fuzzers there.
statistic() {
    awk -v name="$1" '$1 == name { sum += $3 } END { printf "%d", sum }' "$2"/*/fuzzer_stats
}

# timed FILE COMMAND...: adds a line to the file, with the seconds of CPU that the command took.
timed() {
    local TIMEFORMAT='%U %S' LC_NUMERIC=C
    { time "${@:2}" 2>&3; } 3>&2 2>>"$1"
}

# cpu_seconds FILE: their sum.
cpu_seconds() {
    awk '{ sum += $1 + $2 } END { printf "%.2f", sum }' "$1"
}
