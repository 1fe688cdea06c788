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

# reads_the_pool_whole TAKER: the full level guards a site's first blocks.  These are empty, or a page of zeros.
reads_the_pool_whole() {
    cat >held.c <<'C'
#include <signal.h>
#include <stdlib.h>
void *held[200];
int main(void)
{
    for (int i = 0; i < 200; i += 2) {
        held[i] = calloc(1, 4096);
        held[i + 1] = malloc(0);
    }
    raise(SIGABRT);
}
C
    $CC -w -fno-builtin held.c -o held
    local variables=("LD_PRELOAD=$LIBMCHECK" MCHECK_OPTIONS=level=full:seed=1)
    if [ "$1" = gdb ]; then
        need gdb
        gdb -batch -nx -ex "set exec-wrapper env ${variables[*]}" -ex run -ex 'gcore core' ./held >said 2>&1 || true
    else
        "$BUILD_DIR/tests/support/catch_core" core env "${variables[@]}" ./held >said 2>&1 || true
    fi
    [ -s core ] || excuse_without_ptrace "$(tail -n 1 said)"
    expect_status 0 "$HEAPWARD" verify core --format json
    expect_json out '.complete and .live == {blocks: 200, bytes: 409600}'
    expect_status 0 "$HEAPWARD" blocks core --arena pool --size 4096 --limit 1
    expect_match out '4096 +live +pool '
    expect_status 0 "$HEAPWARD" explain core "$(grep -o '^0x[0-9a-f]*' out)"
    expect_match out 'in the guarded pool'
    expect_status 0 "$HEAPWARD" dump core --all
    expect_match out '^guarded pool '
    expect_no_match out '^255 | 255$'
    expect_status 0 "$HEAPWARD" html core -o -
    expect_match out 'The guarded pool at'
    expect_no_match out 'Arena 255'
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
check "the guarded pool, in a snapshot" reads_the_pool_whole heapward
check "the guarded pool, from gcore" reads_the_pool_whole gdb
check "format 0" refuses_a_format_that_never_was
finish
