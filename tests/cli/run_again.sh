#!/usr/bin/env bash
# heapward run --hunt, --fail-each and --core.
# shellcheck disable=SC2016 # single quotes hold scripts for another shell
# shellcheck source=tests/support/tap.sh
. "$SOURCE_DIR/tests/support/tap.sh"
# shellcheck source=tests/run/support.sh
. "$SOURCE_DIR/tests/run/support.sh"

# catches STEP SIZE [FLAG...]
catches() {
    run_json 23 --hunt "${@:3}" -- sh -c '"$SUBJECT" size "$2" "$1"; echo ran' sh "$1" "$2"
    expect_json report "[.findings[] | .at_access, .stack[0].line] == [true, $(line_of "$1")]"
    expect_equal "$(cat out)" ran
}

catches_at_every_size() {
    for size in 13 64 20000; do
        catches "$1" "$size"
    done
}

replays_input() {
    echo y >input
    run_json 134 --hunt -- "$SUBJECT" if-told overflow <input
    expect_json report '.findings[0].at_access'
    echo y | run_json 134 --hunt -- "$SUBJECT" if-told overflow
    expect_json report '.findings[0].at_access'
}

admits_a_miss() {
    run_json 134 --hunt -- "$SUBJECT" overflow-once
    expect_json report '[.findings[].at_access] == [false]'
    expect_match err 'the error did not come back'
}

finds_mishandled_failures() {
    run_json 23 --fail-each --timeout 3 -- sh -c '"$SUBJECT" mishandle-failures; true'
    expect_json report ".failed_allocations == 4 and ([.findings[] | [.failed_at[0].line, .kind]] | sort) == [
        [$(line_of unchecked), \"allocation-failure-crash\"], [$(line_of asserted), \"allocation-failure-crash\"],
        [$(line_of awaited), \"allocation-failure-hang\"]]"
    jq ".findings[] | select(.failed_at[0].line == $(line_of unchecked))" report >crash
    expect_json crash ".stack[0].line == $(line_of null-write)"
    PATH=$(dirname "$HEAPWARD"):$PATH expect_status 0 bash -c "$(jq -r '.commands[0]' crash)"
    expect_match err 'died of signal 11 .* in mishandle_failures'
}

finds_leak_on_failure() {
    run_json 0 --fail-each -- "$SUBJECT" size 4000 leak-on-failure
    run_json 23 --fail-each --leaks --report suppressions:known -- "$SUBJECT" size 4000 leak-on-failure
    expect_json report "[.findings[] | .kind, .failed_at[0].line] == [\"memory-leak\", $(line_of lost-on-failure)]"
    run_json 0 --fail-each --leaks --suppressions known -- "$SUBJECT" size 4000 leak-on-failure
}

writes_core() {
    run_json 0 --core core.clean -- sh -c '"$SUBJECT"; true'
    [ ! -e core.clean ] || fail "a core of a process that did not crash"
    run_json 23 --core core.halted -- sh -c '"$SUBJECT" overflow; true'
    expect_match err 'the core of process [0-9]+ is in core.halted'
    expect_status 0 "$HEAPWARD" dump --format json core.halted
    expect_json out '.allocator == "libmcheck" and .findings[0].kind == "heap-buffer-overflow"'
    expect_status 125 "$HEAPWARD" run --core missing/core -- true
}

for step in overflow underflow write-after-free; do
    check "the hunt names the line of the $step" catches_at_every_size "$step"
done
check "the hunt works from the fast level" catches overflow 13 --level fast
check "the hunt falls back for a program that cannot stand odd addresses" catches overflow-tagged 13
check "later runs read the first one's input" replays_input
check "the hunt says when the error did not come back" admits_a_miss
check "failing each allocation finds crashes and hangs under a shell, with commands that repeat them" finds_mishandled_failures
check "failing each allocation finds a leak on the error path" finds_leak_on_failure
check "a core is written for a process deep in the tree, whatever ulimit says" writes_core
finish
