#!/usr/bin/env bash
# The last checks run however a process ends, and one that cannot is never taken for a clean result.
# shellcheck disable=SC2016 # single quotes hold scripts for another shell
# shellcheck source=tests/support/tap.sh
. "$SOURCE_DIR/tests/support/tap.sh"
# shellcheck source=tests/run/support.sh
. "$SOURCE_DIR/tests/run/support.sh"

use_endings

checks_heap() {
    run_json 134 -- "$ENDINGS" write-after-free "$1"
    expect_json report '[.findings[].kind] == ["heap-use-after-free"]'
}

# finds_leak STATUS STEP...
finds_leak() {
    run_json "$1" --leaks -- "$ENDINGS" "${@:2}"
    expect_json report "[.findings[] | .kind, .block.allocated_at[0].line] == [\"memory-leak\", $(line_of leak)]
        and .skipped_checks == [] and .complete"
}

checks_at_signals() {
    for name in TERM INT HUP PIPE; do
        finds_leak $((128 + $(kill -l $name))) idle-thread leak raise "$(kill -l $name)"
    done
    finds_leak 143 leak suspend
    finds_leak 143 small-stack leak raise 15
    finds_leak 23 small-stack leak handle exit null-write
    run_json 143 --leaks -- "$ENDINGS" leak-one raise 15
    expect_json report '[.findings[].bytes] == [5000]'
}

checks_busy_process() {
    for _ in 1 2 3 4 5; do
        finds_leak 142 leak churn
    done
}

survives_exit_from_handler() {
    run_json 0 -- sh -c 'for i in $(seq 20); do timeout 60 "$ENDINGS" exit-on-alarm churn || exit; done'
    expect_json report '.findings == [] and .complete'
}

blames_only_the_child() {
    finds_leak 23 drop-in-child leak _exit
    finds_leak 23 drop-in-child leak raise 15
    finds_leak 23 idle-thread fork leak _exit
    finds_leak 23 vfork _exit leak
}

checks_both_sides_of_daemon() {
    run_json 0 --leaks --linger 60 -- "$ENDINGS" daemon
    expect_json report '.complete and .processes == 2'
    finds_leak 23 leak daemon _exit
    finds_leak 23 daemon leak
}

exec_owes_no_leak_check() {
    run_json 0 --leaks -- "$ENDINGS" leak exec
    expect_json report '.complete and .findings == []'
    run_json 23 --leaks -- sh -c 'exec "$ENDINGS" leak'
    expect_json report '.complete'
}

library_alone_sets_status() {
    for end in _exit quick_exit; do
        expect_status 23 env LD_PRELOAD="$LIBMCHECK" MCHECK_OPTIONS=detect_leaks=1 "$ENDINGS" leak $end
    done
}

names_skipped_checks() {
    run_json 0 -q --leaks -- sh -c '"$ENDINGS" raw-exit; "$ENDINGS" raise 9; "$ENDINGS" abort; true'
    expect_json report '(.complete | not) and [.skipped_checks[].check] == ["leaks", "leaks", "leaks"]'
    expect_match err 'leaks were not checked at the end of .*endings: .*without calling exit'
    expect_match err 'leaks were not checked at the end of .*endings: it died of SIGABRT'
    expect_match err '^heapward: 2 crashes, no findings; .*; 3 checks skipped$'
}

fails_with_no_check() {
    run_json 125 -q --leaks --report junit:junit --report sarif:sarif -- "$ENDINGS" raw-exit
    expect_match err '^heapward: no process was checked for leaks$'
    expect_match junit '<error .*for leaks'
    expect_json sarif '.runs[0].invocations[0].executionSuccessful | not'
    MCHECK_OPTIONS=detect_leaks=1 run_json 125 -- "$ENDINGS" raw-exit
    run_json 139 --leaks -- "$ENDINGS" null-write
}

# names_when_quiet REASON COMPILER...
names_when_quiet() {
    echo 'int main(void) { return 0; }' | "${@:2}" -x c - -o lone || lacks "cannot build with: ${*:2}"
    run_json 0 -q -- sh -c './lone; exit $?'
    expect_json report "(.complete | not) and [.unchecked[].reason] == [\"$1\"]"
    expect_match err 'lone was not checked'
}

for end in _exit _Exit quick_exit; do
    check "the heap is checked at $end" checks_heap $end
    check "so are leaks" finds_leak 23 leak $end
done
check "the heap is checked before exec" checks_heap exec
check "leaks are checked at a signal that ends the process, which still dies of it" checks_at_signals
check "so they are if the signal comes inside malloc" checks_busy_process
check "a handler may call _exit while its thread is inside malloc" survives_exit_from_handler
check "a child that ends abruptly answers only for its own blocks" blames_only_the_child
check "a process that calls daemon is checked, and so is its child" checks_both_sides_of_daemon
check "leaks are not checked at exec, and the run is still complete" exec_owes_no_leak_check
check "without the runner, leaks at _exit and quick_exit set the status" library_alone_sets_status
check "a skipped leak check is named under -q, with its reason" names_skipped_checks
check "a leak check that ran in no process fails the run" fails_with_no_check
# shellcheck disable=SC2086 # CC may hold flags
check "a static program is named under -q" names_when_quiet static $CC -static
check "so is a program on musl" names_when_quiet other-libc musl-gcc
finish
