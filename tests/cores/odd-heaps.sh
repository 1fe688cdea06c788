#!/bin/bash
# Healthy heaps that look damaged: a break that the program moved, pages kept out of the core, and gdb's zeros.
# shellcheck source=tests/cores/subject.sh
. "$SOURCE_DIR/tests/cores/subject.sh"

ODD_HEAP=$BUILD_DIR/tests/cores/odd_heap

counts_past_the_programs_own_break() {
    local seed
    for seed in $(seq 12); do
        make_core core "$ODD_HEAP" break "$seed" >truth
        ask dump core
        expect_json out ".findings == [] and .complete and .live.blocks == $(cat truth)"
    done
}

# hidden_pages_are_not_damage [NAME=VALUE...]
hidden_pages_are_not_damage() {
    local seed
    for seed in $(seq 8); do
        make_core core "$@" "$ODD_HEAP" hide "$seed" >truth
        expect_status 2 "$HEAPWARD" verify core --format json
        expect_json out '.findings == [] and any(.warnings[]; test("not in the core"))'
    done
}

gdbs_zeros_are_not_damage() {
    need gdb
    gdb -batch -nx -ex "set exec-wrapper env LD_PRELOAD=$LIBMCHECK MCHECK_OPTIONS=level=guard" -ex run -ex 'gcore core' \
        --args "$BUILD_DIR/tests/cores/heap_scenes" plain 50 >said 2>&1 || true
    [ -s core ] || excuse_without_ptrace "$(tail -n 1 said)"
    "$HEAPWARD" verify core --format json >out || true
    expect_json out '.findings == [] and .live.blocks == 50 and (.complete or any(.warnings[]; test("gdb wrote zeros")))'
}

refuses_a_format_that_never_was() {
    make_core core "LD_PRELOAD=$LIBMCHECK" "$BUILD_DIR/tests/cores/heap_scenes" plain 10 >truth
    local offset
    while IFS=: read -r offset _; do
        printf '\0' | dd of=core bs=1 seek=$((offset + 8)) conv=notrunc status=none
    done < <(LC_ALL=C grep -aboP 'mhck(root|heap)' core)
    expect_status 2 "$HEAPWARD" verify core
    expect_match err "libmcheck's format 0"
}

check "the program's own sbrk, and a blocked break" counts_past_the_programs_own_break
check "MADV_DONTDUMP on glibc" hidden_pages_are_not_damage
check "MADV_DONTDUMP on libmcheck" hidden_pages_are_not_damage "LD_PRELOAD=$LIBMCHECK" MCHECK_OPTIONS=sample_rate=0
check "gcore at guard" gdbs_zeros_are_not_damage
check "format 0" refuses_a_format_that_never_was
finish
