#!/bin/bash
# Memory outside the heap, in dump, diff and the page; and the owner of shared data.
# shellcheck source=tests/cores/subject.sh
. "$SOURCE_DIR/tests/cores/subject.sh"

POOLS=$BUILD_DIR/tests/cores/pools
GROWTH=$((16 << 20))

# grow COMMAND...: leaves the snapshots `before` and `after`, the last line in `line`, and VmRSS in `rss`.
grow() {
    coproc exec env "$@"
    local pid=$COPROC_PID name
    for name in before after; do
        read -r -u "${COPROC[0]}" line
        "$HEAPWARD" snapshot "$pid" -o $name 2>said || excuse_without_ptrace "$(cat said)"
        rss=$(awk '/^Rss:/ { sum += $2 } END { print sum * 1024 }' "/proc/$pid/smaps")
        echo >&"${COPROC[1]}"
    done
    wait "$pid"
}

about() {
    echo "($1 - $2 | fabs) < 500000"
}

# follow_advice: runs the command that ends `out`.
follow_advice() {
    local words
    read -ra words < <(tail -n 1 out)
    expect_status 0 "$HEAPWARD" "${words[@]:1}"
}

accounts_for_pools() {
    grow "$@" "$POOLS" global
    ask dump after
    expect_json out "$(about '([.mappings[].resident] | add)' "$rss")"
    expect_json out '[.mappings[].resident] | . == (sort | reverse)'
    expect_json out '[.mappings[].kind] | unique == ["anonymous", "file", "heap", "stack"]'
    expect_json out '[.mappings[].referrers[]? | select(.name == "pools").pointers] | add == 16'
    expect_json out '.crash == null'
    ask diff before after
    expect_json out "$(about .outside_heap.bytes $GROWTH) and .outside_heap.referrers[0].name == \"pools\""
    expect_status 0 "$HEAPWARD" diff before after
    head -n 1 out >first
    expect_match first 'outside the heap .*: \+16\.[0-4] MiB'
    follow_advice
    expect_match out pools
    expect_status 0 "$HEAPWARD" html after -o -
    expect_match out 'pointers in pools'
}

leads_to_the_block_that_points_there() {
    grow "$POOLS" table
    ask dump after
    expect_json out ".mappings[0].referrers[0] | .kind == \"blocks\" and .sample == \"$line\""
    expect_status 0 "$HEAPWARD" diff before after
    follow_advice
    expect_match out 'the global table'
}

counts_a_mapped_file() {
    grow "$POOLS" file
    ask diff before after
    expect_json out ".outside_heap.rows[0] == {key: \"$(pwd -P)/data\", bytes: $GROWTH}"
}

leads_with_free_memory() {
    grow "$POOLS" holes
    expect_status 0 "$HEAPWARD" diff before after
    head -n 1 out >first
    expect_match first "free, cached and overhead .*: \+1[56]\.[0-9] MiB"
    follow_advice
    expect_match out 'live blocks near the top.* pin 15'
}

estimates_from_a_core_without_holes() {
    grow "$POOLS" global
    cp --sparse=never before dense-before
    cp --sparse=never after dense-after
    ask diff dense-before dense-after
    expect_json out "$(about .outside_heap.bytes $GROWTH)"
    grow "$POOLS" trimmed
    cp --sparse=never after dense-after
    ask dump dense-after
    expect_json out '.released_bytes > 15e6 and .free_bytes < 1e6'
}

answers_on_an_unknown_allocator() {
    cat >bump.c <<'C'
#include <string.h>
#include <sys/mman.h>
static char *next;
void *malloc(size_t size)
{
    next = next ?: mmap(0, 1 << 26, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return (next += (size + 15) & ~15ul) - ((size + 15) & ~15ul);
}
void *calloc(size_t count, size_t size) { return malloc(count * size); }
void free(void *block) {}
C
    $CC -w -shared -fPIC -fno-builtin bump.c -o libbump.so
    grow "LD_PRELOAD=$PWD/libbump.so" "$POOLS" holes
    ask dump after
    expect_json out ".allocator == \"unknown\" and (.complete | not) and $(about '.mappings[0].resident' $GROWTH)"
    ask diff before after
    expect_json out "(.complete | not) and $(about .outside_heap.bytes $GROWTH)"
    expect_status 0 "$HEAPWARD" diff before after
    expect_match out '^Resident memory went from'
    expect_status 0 "$HEAPWARD" html after -o -
    expect_match out 'pointers in pieces'
    expect_no_match out 'class="notice good"'
    expect_status 2 "$HEAPWARD" verify after
    expect_status 2 "$HEAPWARD" leaks after
}

leads_to_a_growing_dict() {
    need python3
    cat >grow.py <<'PY'
cache = {}
for size in 1000, 100000:
    cache.update((f"key {i}", [f"value {i}"]) for i in range(size))
    print(hex(id(cache)), flush=True)
    input()
PY
    grow python3 grow.py
    ask diff before after
    expect_json out '.outside_heap.bytes > 15e6'
    expect_status 0 "$HEAPWARD" diff before after
    follow_advice
    expect_match out "at $(printf 0x%x $((line + 32))) .holds &PyDict_Type"
}

charges_shared_data_to_the_nearest_root() {
    grow "$POOLS" shared
    ask top after --by root
    expect_json out '.rows[0] | .key == "near_root" and .shared_bytes >= 1048576 and .bytes > .shared_bytes'
    expect_json out 'any(.rows[]; .key == "far_root" and .blocks == 2 and .shared_bytes == null)'
    expect_status 0 "$HEAPWARD" top after --by root
    expect_match out 'near_root +\(1.0 MiB shared with other roots'
}

check "pools beside glibc" accounts_for_pools
check "pools beside libmcheck" accounts_for_pools "LD_PRELOAD=$LIBMCHECK"
check "pools that a block points to" leads_to_the_block_that_points_there
check "a mapped file" counts_a_mapped_file
check "growth in free memory" leads_with_free_memory
check "a core without holes" estimates_from_a_core_without_holes
check "an unknown allocator" answers_on_an_unknown_allocator
check "a growing dict in Python" leads_to_a_growing_dict
check "shared data" charges_shared_data_to_the_nearest_root
finish
