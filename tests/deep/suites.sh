#!/bin/bash
# --deep under a test harness, and with the other options of heapward run.
# shellcheck source=tests/deep/support.sh
. "$SOURCE_DIR/tests/deep/support.sh"

tells_tests_apart() {
    need make
    need_stepping
    cat >Makefile <<'END'
check: padding.log unsteady.log unset_member.log one_int_past.log
%.log: FORCE
	@$(SCENES) $* >$@ 2>&1
FORCE:
END
    MAKEFLAGS='' deep $FOUND -- make -k -j2 check
    expect_json report "[.findings[] | [.kind, .commands]] | sort == [
        [\"heap-buffer-overflow\", [\"$SCENES one_int_past\"]],
        [\"use-of-uninitialized-value\", [\"$SCENES unset_member\"]]]"
    expect_equal "$(cat unset_member.log)" 'no limit'
}

runs_one_at_a_time() {
    # shellcheck disable=SC2016 # for the other shell
    echo input | deep 0 --jobs 4 -- sh -c 'mkdir busy && cat >>seen && "$SCENES" padding && rmdir busy'
    expect_json report .complete
    expect_equal "$(cat out)" 'a 7'
    expect_equal "$(uniq -c seen | xargs)" '6 input'
}

stops_at_the_time_limit() {
    # shellcheck disable=SC2016
    deep $FOUND --time-limit 0.2 -- sh -c '"$SCENES" write_past; [ -e ran ] && sleep 600; touch ran'
    expect_json report '(.findings | length) == 1 and (.complete | not) and any(.notices[]; test("--time-limit"))'
}

admits_a_command_that_cannot_repeat() {
    # shellcheck disable=SC2016
    deep 0 -- sh -c '"$SCENES" padding && mkdir once'
    expect_json report '(.complete | not) and any(.notices[]; test("status 1 when it was run again"))'
}

admits_a_test_that_ran_only_once() {
    # shellcheck disable=SC2016
    deep 0 -- sh -c '"$SCENES" padding; [ -e passed ] || "$SCENES" unset_flag; touch passed'
    expect_json report '(.complete | not) and any(.notices[]; test("scenes allocated only in the first run"))'
    deep 0 --level fast -- "$SCENES" padding
    expect_json report .complete
}

waits_for_a_test_in_the_background() {
    need_stepping
    # shellcheck disable=SC2016
    deep $FOUND --linger 120 -- sh -c '(sleep 0.05; exec "$SCENES" unset_member) &'
    expect_json report '[.findings[].kind] == ["use-of-uninitialized-value"]'
}

shows_progress() {
    need script
    # shellcheck disable=SC2016
    TERM=xterm script -qec '"$HEAPWARD" run --deep -- sh -c "\"$SCENES\" padding; sleep 0.15"' /dev/null >terminal </dev/null
    expect_match terminal 'Run 6 of --deep, filling new blocks: [0-9]+%'
}

obeys_a_baseline() {
    need_stepping
    deep $FOUND --report suppressions:known -- "$SCENES" unset_member
    deep 0 --suppressions known -- "$SCENES" unset_member
    expect_json report '.findings == [] and [.suppressed[].kind] == ["use-of-uninitialized-value"]'
}

check "the tests of a suite are told apart, and its logs are left as by a plain run" tells_tests_apart
check "runs are made one at a time, silently, on the same input" runs_one_at_a_time
check "a time limit gives what was found so far" stops_at_the_time_limit
check "a command that cannot be repeated is not called complete" admits_a_command_that_cannot_repeat
check "nor is one that runs a test only once" admits_a_test_that_ran_only_once
check "a test that outlives the command is checked too" waits_for_a_test_in_the_background
check "a terminal shows progress" shows_progress
check "findings go through baselines" obeys_a_baseline
finish
