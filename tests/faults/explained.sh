#!/bin/bash
# A crash that the heap explains is a finding, and any other is not.
# shellcheck source=tests/faults/support.sh
. "$SOURCE_DIR/tests/faults/support.sh"

# is_found KIND MARK STATUS ARGUMENT...: the program's innermost frame is on the marked line.
is_found() {
    run_json "$3" --crashes "${@:4}"
    expect_json report "[.findings[] | [.kind, .at_access]] == [[\"$1\", true]] and .crashes == []"
    expect_json report "first(.findings[0].stack[] | select(.module == \"$SCENES\")).line == $(line_of "$2")"
}

# names_the_free LEVEL MARK STATUS SCENE [HANDLER]
names_the_free() {
    is_found heap-use-after-free "$2" "$3" --level "$1" -- "$SCENES" "${@:4}"
    expect_json report ".findings[0].block | .state == \"free\" and .freed_at[0].line == $(line_of drop)"
}

# names_the_block KIND MARK LEVEL SCENE
names_the_block() {
    is_found "$1" "$2" $FAULTED --level "$3" -- "$SCENES" "$4"
    expect_json report ".findings[0].block.allocated_at[0].line == $(line_of unwritten)"
}

admits_what_it_cannot_tell() {
    is_found heap-use-after-free total $FAULTED --level fast -- "$SCENES" unset_link
    expect_match err 'or at level=fast from a new one'
}

# stays_a_crash SIGNAL STATUS SCENE [HANDLER]
stays_a_crash() {
    run_json "$2" -- "$SCENES" "${@:3}"
    expect_json report ".findings == [] and [.crashes[].signal] == [\"$1\"]"
}

# preloaded STATUS SCENE [HANDLER]
preloaded() {
    expect_status "$1" env "LD_PRELOAD=$LIBMCHECK" "$SCENES" "${@:2}"
}

is_printed_once() {
    preloaded "$@"
    expect_equal "$(grep -c 'ERROR: libmcheck: heap-use-after-free' err)" 1
    expect_match err '^A crash on the value 0x[0-9a-f]{16}, read from a freed block'
    expect_match err '^freed here'
    [ $# = 2 ] || expect_equal "$(grep -c 'the handler ran' err)" 1
}

is_not_accused() {
    preloaded "$@"
    expect_equal "$(<err)" "the handler ran"
}

is_in_the_core() {
    make_core core "LD_PRELOAD=$LIBMCHECK" "MCHECK_OPTIONS=$MCHECK_OPTIONS:level=full" "$SCENES" "${@:2}"
    expect_status 1 "$HEAPWARD" verify core --format json
    expect_json out "[.findings[].kind] == [\"$1\"] and .findings[0].stack[0].function == \"initial\""
    expect_json out '.crash.signal == "SIGSEGV" and .findings[0].block != null'
}

can_be_suppressed() {
    echo 'heap-use-after-free:initial' >known
    run_json $FAULTED --level fast --suppressions known -- "$SCENES" stale
    expect_json report '.findings == [] and [.suppressed[].kind] == ["heap-use-after-free"]'
}

for level in fast full; do
    check "a pointer from a freed block, at $level" names_the_free $level initial $FAULTED stale
    check "a function from a freed block, at $level" names_the_free $level stale_call $FAULTED stale_call
    check "a string from a freed block, at $level" is_found heap-use-after-free stale_string $FAULTED --level $level -- "$SCENES" stale_string
    check "a pointer from past the end, at $level" names_the_block heap-buffer-overflow initial $level past_the_end
done
for level in fast full guard; do
    check "a pointer that was never set, at $level" names_the_block use-of-uninitialized-value initial $level unset_field
done
check "an index that was never set" names_the_block use-of-uninitialized-value element full unset_index
check "a link that was never set" is_found use-of-uninitialized-value total $FAULTED -- "$SCENES" unset_link
check "at fast, where new blocks hold poison" admits_what_it_cannot_tell
check "in another thread" names_the_free full initial $FAULTED in_a_thread
check "with --keep-going it still dies" is_found heap-use-after-free initial $FAULTED --keep-going -- "$SCENES" stale
check "it can be suppressed" can_be_suppressed
for scene in null wild protected_block; do
    check "${scene/_/ } stays a crash" stays_a_crash SIGSEGV $FAULTED $scene
done

check "preloaded" is_printed_once $FAULTED stale
while read -r handler status; do
    check "a handler that ends by $handler" names_the_free fast initial "$status" stale "$handler"
    check "the same, preloaded" is_printed_once "$status" stale "$handler"
done <<END
exit 23
_exit 7
abort $ABORTED
raise_abort $ABORTED
raise $FAULTED
returning $FAULTED
END
check "a program that recovers is not accused" is_not_accused 0 stale recover
check "nor if it aborts later" is_not_accused $ABORTED stale recover_then_abort
check "which is a plain crash" stays_a_crash SIGABRT $ABORTED stale recover_then_abort

check "the core holds the finding" is_in_the_core heap-use-after-free stale
check "and that of an unset pointer" is_in_the_core use-of-uninitialized-value unset_field
finish
