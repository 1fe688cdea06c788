#!/bin/bash
# dump, verify and blocks on cores of this machine's glibc.
# shellcheck source=tests/support/tap.sh
. "$SOURCE_DIR/tests/support/tap.sh"
# shellcheck source=tests/support/cores.sh
. "$SOURCE_DIR/tests/support/cores.sh"

SCENES=${SCENES:-$BUILD_DIR/tests/cores/heap_scenes}
MARKED=616

play() {
    make_core core "$SCENES" "$@" >truth
}

# blames KIND SCENE [NUMBER]: one finding, of that kind, on the block that the scene names.
blames() {
    local kind=$1
    shift
    play "$@"
    expect_status 1 "$HEAPWARD" verify core --format json
    expect_json out "[.findings[] | [.kind, .block.address]] == [[\"$kind\", $(jq .culprit truth)]]"
}

names_the_victim() {
    blames heap-buffer-overflow overflow
    expect_json out ".findings[0].neighbour | .address == $(jq .victim truth) and .size == 2008"
    expect_status 1 "$HEAPWARD" verify core
    expect_match out "culprit: the 2008-byte block .$(jq -r .culprit truth)"
    expect_match out "victim: +the 2008-byte block .$(jq -r .victim truth)"
    expect_match out '41 41 41 41 41 41 41 41  \|AAAAAAAA\|'
}

goes_on_past_damage() {
    play overflow_twice
    expect_status 0 "$HEAPWARD" dump core --format json
    expect_json out '(.findings | length) == 2 and .live.blocks == 40 and .arenas[0].corrupt and (.complete | not)'
}

counts_past_a_broken_list() {
    blames heap-use-after-free write_tcache_link
    expect_json out '.live.blocks == 35'
}

reports_what_glibc_caught() {
    play free_twice_caught 2>/dev/null
    expect_status 1 "$HEAPWARD" verify core --format json
    expect_json out '.findings[0] | .kind == "double-free" and any(.stack[]; .function == "free_twice_caught")'
    expect_status 0 "$HEAPWARD" dump core
    expect_match out 'died of SIGABRT'
    expect_match out 'glibc said: free\(\): double free detected'
    expect_match out 'in free_twice_caught .*heap_scenes.c:[0-9]+'
}

an_assertion_is_no_finding() {
    play failed_assertion 2>/dev/null
    expect_status 0 "$HEAPWARD" dump core --format json
    expect_json out '(.process.abort_message | test("Assertion")) and .findings == []'
}

# counts SCENE [NAME=VALUE...]: a healthy heap, with every marked block found and every byte booked.
counts() {
    local scene=$1
    shift
    make_core core "$@" "$SCENES" "$scene" 9000 >truth
    expect_status 0 "$HEAPWARD" verify core
    expect_status 0 "$HEAPWARD" blocks core --state live --min-size $MARKED --max-size $((MARKED + 16)) --count --format json
    expect_json out '.blocks == [] and .matched.blocks == 9000 and .complete'
    expect_status 0 "$HEAPWARD" dump core --format json
    expect_json out '.live.blocks < 9005 and .unknown_bytes == 0 and .overhead_bytes < 9000 * 8 + 9000'
}

exact_on_a_known_heap() {
    "$SOURCE_DIR/tests/cores/make-glibc-cores" . host >made
    expect_match made 'made host-dynamic'
    "$SOURCE_DIR/tests/cores/check-glibc-cores" .
    expect_status 0 "$HEAPWARD" dump host-dynamic/core --format json
    expect_json out '[.arenas[].threads] == [1, 1, 1, 1, 0] and .mapped.live.blocks == 3'
    expect_json out '([.threads[].arena] | sort) == [0, 1, 2, 3] and all(.threads[]; .cached.blocks > 0)'
    expect_json out '([.classes[].live.bytes] | add) == .live.bytes'
    expect_json out '([.arenas[], .mapped | .live.bytes] | add) == .live.bytes'
    expect_status 0 "$HEAPWARD" dump host-dynamic/core
    [ "$(wc -l <out)" -le 40 ] || fail "more than a screen: $(cat out)"
    expect_status 0 "$HEAPWARD" dump host-dynamic/core --all
    expect_no_match out 'more size classes'
}

salvages_a_cut_core() {
    "$SOURCE_DIR/tests/cores/make-glibc-cores" . host >made
    local core=host-dynamic/core percent
    for percent in 99 90 60 40 20 3; do
        truncate -s $(($(stat -c %s $core) * percent / 100)) $core
        expect_status 2 "$HEAPWARD" verify $core --format json
        expect_json out '.findings == [] and (.complete | not) and .live.blocks > 0 and .warnings != []'
    done
}

tells_of_pinning() {
    play pinned
    expect_status 0 "$HEAPWARD" dump core
    expect_match out "1 live block near the top, the one at $(jq -r .culprit truth), pins 15.3 MiB"
}

tells_of_fragmentation() {
    play fragmented
    expect_status 0 "$HEAPWARD" dump core
    expect_match out 'fragmented: 11.5 MiB is free'
}

an_unused_heap_is_empty() {
    play no_malloc
    expect_status 0 "$HEAPWARD" dump core --format json
    expect_json out '.live.blocks == 0 and .complete and .allocator == "glibc"'
}

refuses_another_allocator() {
    cat >bump.c <<'C'
#include <stddef.h>
static char pool[1 << 20], *next = pool;
void *malloc(size_t size) { return (next += (size + 15) & ~15ul) - ((size + 15) & ~15ul); }
C
    $CC -shared -fPIC bump.c -o libbump.so
    make_core core "LD_PRELOAD=$PWD/libbump.so" "$SCENES" plain 10 >truth
    expect_status 2 "$HEAPWARD" verify core
    expect_match err 'takes malloc from .*libbump.so'
    expect_status 0 "$HEAPWARD" dump core --format json
    expect_json out '.allocator == "unknown" and (.complete | not) and .crash.signal == "SIGABRT"'
    expect_json out 'any(.warnings[]; test("takes malloc from .*libbump.so"))'
}

inside_malloc_is_not_damage() {
    [ "$(uname -m)" = x86_64 ] || skip "stepping needs the trap flag"
    kernel_writes_cores || skip "a debugger would take the traps"
    local steps
    for steps in $(seq 10 "${STEP_STRIDE:-19}" "${LAST_STEP:-900}"); do
        play "$1" "$steps"
        expect_status 0 "$HEAPWARD" verify core
        cat out >>all
    done
    expect_match all 'A thread was inside malloc'
}

filters_blocks() {
    play plain 100
    expect_status 0 "$HEAPWARD" blocks core --contains needle --format json
    expect_json out "[.blocks[] | [.size, .state, .arena]] == [[$MARKED, \"live\", 0]]"
    local first
    first=$(jq -r '.blocks[0].address' out)
    expect_status 0 "$HEAPWARD" blocks core --from "$first" --to "$(printf %x $((first + 700)))" --size $MARKED
    expect_match out "^$first +$MARKED +live +0$"
    expect_match out '^2 blocks'
    expect_status 0 "$HEAPWARD" blocks core --limit 3 --max-size 1K --format json
    expect_json out '(.blocks | length) == 3 and .matched.blocks == 100'
    expect_status 0 "$HEAPWARD" blocks core --arena 1 --format json
    expect_json out '.blocks == []'
    local wrong
    for wrong in '--state dead' '--size 1X' '--size -1' '--min-size 9 --max-size 1' '--limit x' '--site main'; do
        # shellcheck disable=SC2086 # a flag and its value
        expect_status 2 "$HEAPWARD" blocks core $wrong
        [ -s err ]
    done
}

survives_damage_anywhere() {
    play write_bin_link
    "$BUILD_DIR/tests/cores/damage_core" core 1500 >out
    expect_json out '.damaged > 100'
}

check "exact totals, arenas and threads on a known heap" exact_on_a_known_heap
check "an overflow: culprit, victim and bytes" names_the_victim
for scene in overflow_{by_nul,far,into_bin,into_tcache,into_top,with_size,mapped} abort_in_thread; do
    check "${scene//_/ }" blames heap-buffer-overflow "$scene"
done
check "an underflow" blames heap-buffer-underflow underflow
check "a write to a tcache's link" counts_past_a_broken_list
check "a write to a tcache's key" blames heap-use-after-free write_tcache_key
for byte in 0 65; do
    check "byte $byte over the only key in a tcache" blames heap-use-after-free write_lone_key $byte
done
check "a write to a fastbin's link" blames heap-use-after-free write_fastbin_link
for offset in 0 8 16 24 2000; do
    check "a write at offset $offset of a block in a bin" blames heap-use-after-free write_bin_link $offset
done
check "a double free into a fastbin" blames double-free free_twice_in_fastbin
check "a double free that glibc caught" reports_what_glibc_caught
check "the walk goes on past damage" goes_on_past_damage
check "a failed assertion is shown, and is no finding" an_assertion_is_no_finding
check "a program that moves the break" counts moved_break
check "a main arena that cannot grow in place" counts blocked_break
check "the child of a fork, with a lost thread's tcache" counts forked
check "no tcache" counts forked GLIBC_TUNABLES=glibc.malloc.tcache_count=0
check "huge pages" counts forked GLIBC_TUNABLES=glibc.malloc.hugetlb=1
check "a cut core" salvages_a_cut_core
check "a pinning block" tells_of_pinning
check "fragmentation" tells_of_fragmentation
check "a process that never called malloc" an_unused_heap_is_empty
check "another allocator" refuses_another_allocator
check "a lone thread, stopped all through malloc" inside_malloc_is_not_damage interrupted
check "one of two threads, stopped all through malloc" inside_malloc_is_not_damage interrupted_thread
check "blocks and its filters" filters_blocks
check "damage anywhere" survives_damage_anywhere
finish
