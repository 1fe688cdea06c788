#!/bin/bash
# top, leaks, why and diff on cores of a program whose references are known.
# shellcheck source=tests/support/tap.sh
. "$SOURCE_DIR/tests/support/tap.sh"
# shellcheck source=tests/support/cores.sh
. "$SOURCE_DIR/tests/support/cores.sh"

PROGRAM=$BUILD_DIR/tests/cores/references

# play NAME ARGUMENT...: leaves NAME.core and NAME.json in $HEAPS, under the allocator in $SETTINGS.
play() {
    local name=$1
    shift
    make_core "$name.core" "${SETTINGS[@]}" "$PROGRAM" "$@" >"$name.json"
    mv "$name.core" "$name.json" "$HEAPS"
}

makes_cores() {
    mkdir "$HEAPS"
    play clean 100
    play lossy 300 lose
}

truth() {
    jq -r ".$1" "$HEAPS/lossy.json"
}

# ask STATUS COMMAND ARGUMENT...: about the core with leaks.
ask() {
    expect_status "$1" "$HEAPWARD" "$2" "$HEAPS/lossy.core" "${@:3}"
}

# expect_row KEY BLOCKS
expect_row() {
    expect_json out "[.rows[] | select(.key == \"$1\") | .blocks] == [$2]"
}

finds_no_leak_where_there_is_none() {
    expect_status 0 "$HEAPWARD" leaks "$HEAPS/clean.core" --format json
    expect_json out '.complete and .leaked == {blocks: 0, bytes: 0} and .rows == []'
}

tells_direct_leaks_from_indirect() {
    ask 1 leaks --format json
    expect_json out '[.leaked.blocks, .direct.blocks, .indirect.blocks] == [7, 4, 3]'
    expect_json out '([.rows[].bytes] | add) == .leaked.bytes and ([.rows[].direct] | . == (sort | reverse))'
    expect_json out "any(.rows[]; .sample == \"$(truth secret)\" and (.text | contains(\"hunter2\")))"
    ask 1 leaks
    expect_match out '"\\x1b.2Jhunter2'
}

# The first CPU's cache lies in the library's globals, and keeps the addresses of blocks that it handed out.
takes_no_cache_for_a_root() {
    taskset -cp 0 $BASHPID || skip "CPU 0 is not available"
    play forgetful 20 forget
    expect_status 1 "$HEAPWARD" leaks "$HEAPS/forgetful.core" --format json
    expect_json out '[.direct.blocks, .leaked.blocks] == [1, 40]'
}

is_unsure_of_a_cut_core() {
    head -c $(($(stat -c %s "$HEAPS/clean.core") - 40000)) "$HEAPS/clean.core" >short
    expect_status 2 "$HEAPWARD" leaks short --format json
    expect_json out '.complete == false'
    expect_status 2 "$HEAPWARD" leaks short
    expect_match out unsure
}

# names_root BLOCK KIND PATTERN
names_root() {
    ask 0 why "$(truth "$1")" --format json
    expect_json out ".root_kind == \"$2\" and (.root | test(\"$3\")) and .path[-1].address == \"$(truth "$1")\""
}

names_every_kind_of_root() {
    names_root interior global '^interior$'
    expect_json out '.path[0].entry == 500'
    names_root frame stack 'hold_in_frame'
    names_root thread_local thread-local 'of thread'
    names_root mapping mapping 'mapping at'
}

takes_the_shortest_chain() {
    names_root bottom global '^diamond$'
    expect_json out '[.path[].exit] == [8, 8, null] and .referrer_count == 2'
}

follows_dangling_pointers() {
    names_root freed global '^dangling$'
    expect_json out '.block.state == "free" and .referrers[0].root == "dangling"'
    ask 0 why "$(truth list)" --format json
    expect_json out '.root == null and .path == [] and .referrers == []'
    ask 2 why 0x10
    expect_match err 'is in no block.*heapward explain'
}

counts_types() {
    ask 0 top --by type --format json "$@"
    expect_row app::Session 300
    expect_row 'app::Cell[]' 1
    expect_row 'Tag<script>' 1
    expect_json out '.rows[] | select(.key == "string") | .blocks >= 301'
    expect_json out '([.rows[].bytes] | . == (sort | reverse)) and ([.rows[].blocks] | add) == .live.blocks'
}

counts_types_with_symbols() {
    counts_types
    expect_row 'holds &file_operations' 1
}

counts_types_when_stripped() {
    strip -o stripped "$PROGRAM"
    counts_types --exe stripped
    ask 0 why "$(truth diamond)" --format json --exe stripped
    expect_json out '.root | test("^references\\+0x")'
}

adds_up_retained_sizes() {
    ask 0 top --by retained --format json
    expect_json out '.rows[] | select(.root == "sessions") | .blocks == 600 and .type == "app::Session"'
    expect_row "$(truth diamond)" 5
    expect_row "$(truth list)" 3
    expect_json out '([.rows[].bytes] | add) == .live.bytes'
    jq -c '.rows[:2]' out >first
    ask 0 top --by retained --format json --limit 2
    expect_json out ".rows == $(<first) and .rows_omitted > 5"
    ask 0 top --by root --format json
    expect_row '(leaked)' 7
    expect_row ordered 50
}

writes_folded_stacks_and_pprof() {
    ask 0 top --by retained --format folded
    expect_match out '^sessions;app::Session;string [0-9]+$'
    sort out >folded
    ask 0 top --by retained --format pprof
    python3 "$SOURCE_DIR/tests/cores/fold-pprof" <out | sort | diff - folded
}

shows_what_grew() {
    expect_status 0 "$HEAPWARD" diff "$HEAPS/clean.core" "$HEAPS/lossy.core" --by type --format json
    expect_row app::Session 200
    expect_row 'Tag<script>' ''
    expect_status 0 "$HEAPWARD" diff "$HEAPS/lossy.core" "$HEAPS/clean.core" --by root --format json
    expect_json out '.rows[-1] | .key == "sessions" and .blocks == -400 and .bytes < 0'
}

ends_with_a_command_that_works() {
    local next
    ln -s "$HEAPS/lossy.core" "it's a core"
    expect_status 0 "$HEAPWARD" diff "$HEAPS/clean.core" "it's a core"
    for _ in why top; do
        next=$(tail -n 1 out)
        PATH=$BUILD_DIR/bin:$PATH expect_status 0 bash -c "$next"
        expect_match out sessions
    done
}

refuses_wrong_calls() {
    ask 2 top --by colour
    ask 2 top --format xml
    ask 2 top --limit many
    ask 2 why nowhere
    ask 2 diff
    ask 2 diff "$HEAPS/clean.core" --by retained
    ask 2 top --by site
    expect_match err 'records no sites'
}

sees_through_wrappers() {
    ask 0 top --format json
    expect_json out '.by == "site"'
    expect_row open_session 600
    expect_row make_link 11
    expect_row xmalloc ''
    ask 0 top --format json --wrapper 'make_*'
    expect_row make_link ''
    ask 1 leaks
    expect_match out 'in lose_secret .*references.cc'
}

keeps_whole_stacks() {
    ask 0 top --format json
    expect_row fill_numbers 2
    ask 0 top --format folded
    expect_match out 'hold_in_globals\(\);make_link;xmalloc [0-9]+$'
}

compares_and_draws_traces() {
    local count
    for count in 100 300; do
        expect_status 134 "$HEAPWARD" trace -o $count.trace -- "$PROGRAM" $count
    done
    expect_status 0 "$HEAPWARD" diff 100.trace 300.trace --format json
    expect_json out '.complete and .rows[0].key == "open_session" and .rows[0].blocks == 400'
    expect_status 0 "$HEAPWARD" diff 300.trace 100.trace --unfreed --format json
    expect_row open_session -400
    expect_status 2 "$HEAPWARD" diff 100.trace "$SCRATCH/glibc/clean.core"
    expect_status 0 "$HEAPWARD" html 300.trace -o -
    expect_match out 'class="timeline"'
    expect_match out '^[0-9]+ [0-9]+ open_session'
}

for allocator in glibc fast full; do
    HEAPS=$SCRATCH/$allocator
    SETTINGS=()
    [ $allocator = glibc ] || SETTINGS=("LD_PRELOAD=$LIBMCHECK" "MCHECK_OPTIONS=level=$allocator")
    for name in makes_cores finds_no_leak_where_there_is_none tells_direct_leaks_from_indirect \
        names_every_kind_of_root takes_the_shortest_chain follows_dangling_pointers \
        counts_types_with_symbols adds_up_retained_sizes shows_what_grew; do
        check "$allocator: ${name//_/ }" $name
    done
    case $allocator in
    glibc) names=(is_unsure_of_a_cut_core counts_types_when_stripped writes_folded_stacks_and_pprof
        ends_with_a_command_that_works refuses_wrong_calls) ;;
    fast) names=(sees_through_wrappers takes_no_cache_for_a_root) ;;
    full) names=(sees_through_wrappers keeps_whole_stacks) ;;
    esac
    for name in "${names[@]}"; do
        check "$allocator: ${name//_/ }" "$name"
    done
done
check "compares and draws traces" compares_and_draws_traces
finish
