#!/usr/bin/env bash
# Processes that share an ID, in PID namespaces side by side or one after another, are told apart.
# shellcheck disable=SC2016 # single quotes hold scripts for another shell
# shellcheck source=tests/support/tap.sh
. "$SOURCE_DIR/tests/support/tap.sh"
# shellcheck source=tests/run/support.sh
. "$SOURCE_DIR/tests/run/support.sh"

use_endings

need_namespaces() {
    "$ENDINGS" unshare fork || skip "PID namespaces are not allowed here"
    grep -q '^ino:' /proc/self/fdinfo/0 || skip "this kernel does not name a process's namespace in fdinfo"
}

# side_by_side STEPS STEPS: two processes with the ID 2, both started before either takes its steps.
side_by_side() {
    need_namespaces
    rm -f fifo
    mkfifo fifo
    run_json 0 --leaks -- sh -c '"$ENDINGS" unshare fork fork meet r fifo $0 &
        "$ENDINGS" unshare fork fork meet w fifo $1; wait' "$@"
}

clean_ends_are_complete() {
    side_by_side '' ''
    expect_json report '.complete and .skipped_checks == []'
    side_by_side exec exec
    expect_json report '.complete and .unchecked == []'
}

each_crash_counts_once() {
    side_by_side null-write abort
    expect_json report '([.crashes[] | [.signal, .count]] | sort) == [["SIGABRT", 1], ["SIGSEGV", 1]]'
    side_by_side 'raise 9' 'raise 9'
    expect_json report '[.crashes[].count] == [2] and [.skipped_checks[].count] == [2]'
}

# The parent knows the first process of a namespace by another ID than that does itself.
follows_into_namespace() {
    need_namespaces
    run_json 0 --leaks -- "$ENDINGS" unshare "$1"
    expect_json report '.complete and .processes == 2'
    run_json 0 -- "$ENDINGS" unshare "$1" null-write
    expect_json report '.complete and [.crashes[].count] == [1]'
}

reused_id_hides_nothing() {
    need_namespaces
    run_json 0 --leaks -- sh -c 'for end in raw-exit _exit raw-exit _exit; do
        "$ENDINGS" unshare fork spawn $end; sleep 0.02; done'
    expect_json report '.unchecked == [] and [.skipped_checks[].count] == [2]'
}

check "clean ends in two namespaces make a complete run" clean_ends_are_complete
check "each crash in them counts once" each_crash_counts_once
check "a child that is forked into a namespace is one process" follows_into_namespace fork
check "so is one that is spawned into it" follows_into_namespace spawn
check "a later process with the same ID does not answer for an earlier one" reused_id_hides_nothing
finish
