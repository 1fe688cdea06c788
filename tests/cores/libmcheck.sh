#!/bin/bash
# dump, verify and blocks on cores of programs that ran on libmcheck.
# shellcheck source=tests/support/tap.sh
. "$SOURCE_DIR/tests/support/tap.sh"
# shellcheck source=tests/support/cores.sh
. "$SOURCE_DIR/tests/support/cores.sh"

SCENES=$BUILD_DIR/tests/cores/heap_scenes

# play OPTIONS SCENE [NUMBER]
play() {
    local options=$1
    shift
    make_core core "LD_PRELOAD=$LIBMCHECK" "MCHECK_OPTIONS=seed=1:sample_rate=0:guard_effort=0:$options" "$SCENES" "$@" >truth 2>report
}

counts_at_level() {
    play "level=$1" plain 900
    expect_status 0 "$HEAPWARD" verify core
    expect_status 0 "$HEAPWARD" dump core --format json
    expect_json out ".allocator == \"libmcheck\" and .complete and (.layout | test(\"level $1\"))"
    expect_json out '.live == {blocks: 900, bytes: (900 * 616)} and .unknown_bytes == 0'
    expect_json out '([.classes[].live.bytes] | add) == .live.bytes and all(.arenas[]; .corrupt | not)'
    expect_status 0 "$HEAPWARD" blocks core --site keep_marked --limit 1 --format json
    expect_json out '.matched.blocks == 900 and .blocks[0].allocated_at[0].function == "keep_marked"'
    expect_status 0 "$HEAPWARD" blocks core --site no_such_function --format json
    expect_json out '.blocks == []'
}

# blames KIND LEVEL SCENE: one finding, on the block that the scene names, with its site.
blames() {
    play "level=$2" "$3"
    expect_status 1 "$HEAPWARD" verify core --format json
    expect_json out "[.findings[] | [.kind, .block.address]] == [[\"$1\", $(jq .culprit truth)]]"
    expect_json out '.findings[0].block.allocated_at[0].function == "lay_row"'
}

reports_a_recorded_finding_once() {
    blames heap-buffer-overflow full abort_in_thread
    expect_json out 'any(.findings[0].stack[]; .function == "overflow_and_free")'
    expect_status 0 "$HEAPWARD" dump core --format json
    expect_json out '[.arenas[] | select(.corrupt)] | length == 1'
    expect_status 0 "$HEAPWARD" dump core
    expect_match out '^heap-buffer-overflow .*heap_scenes.c:[0-9]+ in overflow_and_free'
    expect_match out ' corrupt$'
}

shows_where_a_block_was_freed() {
    play level=fast write_tcache_link
    expect_status 0 "$HEAPWARD" blocks core --state free
    expect_match out "^$(jq -r .culprit truth) +200 +cached +0 +lay_row .*\(freed in write_freed "
}

lists_contexts() {
    cat >contexts.c <<'C'
#include <heapward/mcheck.h>
#include <stdlib.h>
int main(void)
{
    mcheck_context *session = mcheck_context_create("session", NULL);
    mcheck_context *query = mcheck_context_create("query\033[2J", session);
    mcheck_context_alloc(session, 100000);
    for (int i = 0; i < 50; i++)
        mcheck_context_alloc(query, 30);
    abort();
}
C
    $CC -w -I"$SOURCE_DIR/libmcheck/include" contexts.c "$LIBMCHECK" -Wl,-rpath,"${LIBMCHECK%/*}" -o contexts
    make_core core ./contexts
    expect_status 0 "$HEAPWARD" dump core --format json
    expect_json out '[.contexts[] | [.name[:5], .live.blocks, .live.bytes]] == [["sessi", 1, 100000], ["query", 50, 1500]]'
    expect_json out '.contexts[1].parent == .contexts[0].number and .findings == []'
    expect_status 0 "$HEAPWARD" dump core
    expect_match out '50 +1.5 KiB +query'
    expect_no_match out $'\033'
    expect_status 0 "$HEAPWARD" blocks core --context session --format json
    expect_json out '[.blocks[].size] == [100000]'
    expect_status 0 "$HEAPWARD" top core --by context --format json
    expect_json out '[.rows[:2][] | [.key[:13], .blocks]] == [["session", 1], ["session/query", 50]]'
    expect_status 0 "$HEAPWARD" leaks core --format json
    expect_json out '.leaked.blocks == 0 and any(.pooled[]; (.key | startswith("session/query")) and .blocks > 40)'
}

# U+009B starts a control sequence, as ESC [ does.
json_is_ascii() {
    local program=$'scenes\xc2\x9b2J'
    cp "$SCENES" "$program"
    SCENES=./$program play level=fast plain 1
    expect_status 0 "$HEAPWARD" blocks core --format json
    expect_match out 'scenes\\u009B2J'
    rm "$program"
    expect_status 0 "$HEAPWARD" blocks core --format json
    expect_json out 'any(.warnings[]; test("scenes"))'
    expect_equal "$(tr -d '\n -~' <out)" ""
}

reads_a_heap_without_its_root() {
    play level=fast plain 90000
    truncate -s $(($(stat -c %s core) / 2)) core
    expect_status 2 "$HEAPWARD" verify core --format json
    expect_json out '.allocator == "libmcheck" and .findings == [] and .live.blocks > 9000'
    expect_json out 'any(.warnings[]; test("root record is missing"))'
}

refuses_a_later_format() {
    play level=fast plain 10
    local offset
    while IFS=: read -r offset _; do
        printf '\x63' | dd of=core bs=1 seek=$((offset + 8)) conv=notrunc status=none
    done < <(LC_ALL=C grep -aboP 'mhck(root|heap)' core)
    expect_status 2 "$HEAPWARD" dump core
    expect_match err "format 99.*use a newer one"
}

inside_malloc_is_not_damage() {
    [ "$(uname -m)" = x86_64 ] || skip "stepping needs the trap flag"
    kernel_writes_cores || skip "a debugger would take the traps"
    local steps
    for steps in $(seq 10 "${STEP_STRIDE:-97}" "${LAST_STEP:-3000}"); do
        play "level=$1" interrupted "$steps"
        expect_status 0 "$HEAPWARD" verify core
        "$HEAPWARD" dump core --all >>all
    done
    expect_match all '^ +#[0-9]+ .*libmcheck'
}

busy_threads_are_not_damage() {
    "$HEAPWARD" verify --pid $$ >probe 2>&1 || excuse_without_ptrace "$(tail -n 1 probe)"
    "$SOURCE_DIR/tests/bench/busy-snapshots" "$BUILD_DIR" 3 4 "$@"
}

survives_damage_anywhere() {
    play level=fast write_tcache_link
    "$BUILD_DIR/tests/cores/damage_core" core 1000 >out
    expect_json out '.damaged > 100'
}

reads_version_1() {
    local sample=$SOURCE_DIR/tests/samples/heap-1.core.xz
    expect_status 0 "$HEAPWARD" dump "$sample" --format json
    expect_json out '.complete and .layout == "level fast, format 1" and .arenas[0].corrupt and .pool_arena == null'
    expect_json out '.mapped.live == {blocks: 1, bytes: 41943040}'
    expect_json out '[.findings[] | [.kind, .block.size]] == [["heap-buffer-overflow", 13], ["heap-use-after-free", 21]]'
    expect_json out '.findings[1].block | .allocated_at[0].module == .freed_at[0].module and .allocated_at != .freed_at'
    expect_status 0 "$HEAPWARD" blocks "$sample" --state live --min-size 21 --format json
    expect_json out '.matched == {blocks: 202, bytes: (200 * 21 + 300000 + 41943040)}'
}

# 4,000 blocks of 100 bytes, of which ten outlived malloc_trim.  One of the others was then written to.
reads_version_2() {
    local sample=$SOURCE_DIR/tests/samples/heap-2.core.xz
    expect_status 0 "$HEAPWARD" dump "$sample" --format json
    expect_json out '.complete and .layout == "level fast, format 2"'
    expect_json out '[.findings[] | [.kind, .block.size]] == [["heap-use-after-free", 100]]'
    expect_json out '.findings[0].block | .allocated_at != .freed_at and (.freed_at | length) > 0'
    expect_status 0 "$HEAPWARD" blocks "$sample" --state live --format json
    expect_json out '.matched == {blocks: 10, bytes: 1000}'
}

# Each table of the page follows a comment that names its struct.
page_matches_the_layout() {
    awk -F '\t' '
        BEGIN { print "#include \"libmcheck/format/layout.h\"\n#include \"libmcheck/rt/unwind/stack_layout.h\"" }
        /^\.\\" struct / { type = substr($0, 5) }
        $1 ~ /^[0-9]+$/ && $2 ~ /^[0-9]/ {
            field = $3 ~ /^(canary|poison)$/ ? "patterns." $3 : $3
            size = $2 ~ /N/ ? "1" : "sizeof(((" type " *)0)->" field ") == " $2
            print "_Static_assert(offsetof(" type ", " field ") == " $1 " && " size ", \"" field "\");"
        }' "$SOURCE_DIR/man/libmcheck-heap.5" >page.c
    [ "$(wc -l <page.c)" -gt 100 ]
    $CC -fsyntax-only -I"$SOURCE_DIR" page.c
}

for level in fast full guard; do
    check "exact totals and sites at $level" counts_at_level $level
done
for level in fast full; do
    check "an overflow that nothing has seen, at $level" blames heap-buffer-overflow $level overflow
    check "a write after free that nothing has seen, at $level" blames heap-use-after-free $level write_tcache_link
    check "a thread stopped all through malloc, at $level" inside_malloc_is_not_damage $level
done
check "a recorded finding is given once" reports_a_recorded_finding_once
check "a freed block has both its sites" shows_where_a_block_was_freed
check "memory contexts" lists_contexts
check "a cut core, without its root" reads_a_heap_without_its_root
check "a later format" refuses_a_later_format
check "snapshots of busy threads" busy_threads_are_not_damage "LD_PRELOAD=$LIBMCHECK"
check "snapshots of busy threads on glibc" busy_threads_are_not_damage
check "damage anywhere" survives_damage_anywhere
check "the sample of version 1" reads_version_1
check "the sample of version 2, with thinned slots" reads_version_2
check "libmcheck-heap(5) gives the true offsets" page_matches_the_layout
check "the list of blocks escapes a program's name in JSON" json_is_ascii
finish
