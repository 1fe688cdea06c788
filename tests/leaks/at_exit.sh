#!/bin/bash
# The library's leak check.  Every scene loses one block of 777 bytes, beside what its name says.
# shellcheck source=tests/support/tap.sh
. "$SOURCE_DIR/tests/support/tap.sh"

SCENES=$BUILD_DIR/tests/leaks/scenes
LAST='Direct leak of 777 bytes in 1 block'

# play STATUS OPTIONS SCENE: leaves the first words of each leak in `leaks`.
play() {
    expect_status "$1" timeout 100 env LD_PRELOAD="$LIBMCHECK" MCHECK_OPTIONS="$2" "$SCENES" "$3"
    grep -Eo '(Direct|Indirect) leak of [0-9]+ bytes? in [0-9]+ blocks?' err >leaks || true
}

finds_only_the_last() {
    play 23 "detect_leaks=1:level=$1" "$2"
    expect_equal "$(<leaks)" "$LAST"
}

is_off_by_default() {
    play 0 level=full nothing
    expect_equal "$(<err)" ''
}

passes_a_program_that_never_allocates() {
    expect_status 0 env LD_PRELOAD="$LIBMCHECK" MCHECK_OPTIONS=detect_leaks=1 true
    expect_equal "$(<err)" ''
}

groups_by_stack_and_kind() {
    play 7 detect_leaks=1:level=full:exitcode=7 lists
    expect_match err 'ERROR: libmcheck: memory-leak'
    expect_equal "$(<leaks)" "$LAST
Direct leak of 40 bytes in 1 block
Direct leak of 40 bytes in 1 block
Indirect leak of 360 bytes in 9 blocks
Indirect leak of 40 bytes in 1 block"
}

# The child loses a block of its own, beside those that only its parent's other threads knew of.
checks_the_child_of_threads() {
    play 23 "detect_leaks=1:level=$1" child_of_threads
    expect_equal "$(<leaks)" "Direct leak of 555 bytes in 1 block
$LAST"
}

says_when_it_cannot_check() {
    play 0 detect_leaks=1 no_descriptors
    expect_match err 'leaks were not checked: the process cannot read its mappings'
}

declines_in_a_child_without_the_option() {
    play 0 level=full child_of_threads_asks
    expect_match err 'leaks were not checked: the process was forked'
}

outlasts_closed_streams() {
    finds_only_the_last fast closes_at_exit
    play 23 detect_leaks=1:log_path=stdout closes_at_exit
    expect_match out "$LAST"
}

names_the_line_under_run() {
    [ -x "$HEAPWARD" ] || skip "built without the CLI"
    expect_status 23 "$HEAPWARD" run --leaks --report json:report -- "$SCENES" nothing
    expect_json report '.findings | length == 1 and (.[0] | .kind == "memory-leak" and .block.allocated_at[0].function == "lose")'
}

check "is off by default" is_off_by_default
check "passes a program that never allocates" passes_a_program_that_never_allocates
check "groups by stack and kind" groups_by_stack_and_kind
check "says when it cannot check" says_when_it_cannot_check
check "checks the child of threads at fast" checks_the_child_of_threads fast
check "checks the child of threads at full" checks_the_child_of_threads full
check "declines in the child of threads without the option" declines_in_a_child_without_the_option
check "names the line under run" names_the_line_under_run
check "reports after an exit handler has closed the streams" outlasts_closed_streams
check "does not hold open a stream that was closed earlier" play 23 detect_leaks=1 closes_early
check "checks from a coroutine" finds_only_the_last full coroutine
for level in fast full guard; do
    for scene in nothing roots mappings sleepers busy ended_thread exit_holding_a_block main_ends_first \
        undisturbed undumpable child_leaks shared_with_child; do
        check "$level: ${scene//_/ }" finds_only_the_last $level $scene
    done
done
finish
