#!/bin/bash
# --deep finds the reads of unwritten bytes that change what a program does, and no others.
# shellcheck source=tests/deep/support.sh
. "$SOURCE_DIR/tests/deep/support.sh"

KIND='use-of-uninitialized-value'

# is_found SCENE MARK NOTE
is_found() {
    need_stepping
    deep $FOUND -- "$SCENES" "$1"
    has_one $KIND "$2"
    expect_match err "$3"
}

names_everything() {
    is_found unset_member unset_member '^Never written: 4 bytes at offset 12 \(account\.limits\.daily\)'
    expect_match err 'changes the output of .*scenes unset_member'
    expect_json report ".complete and .findings[0].block.allocated_at[0].line == $(line_of new_account)"
    repeats $KIND unset_member
}

counts_sent_bytes() {
    is_found sent sent '40 bytes at offset 24'
    expect_match err '^READ of 40 bytes, found at the access, in write'
}

is_found_despite_a_clock() {
    is_found clock_and_unset unset_member 'changes the output'
    expect_json report '(.complete | not) and any(.notices[]; test("differs from run to run in its output"))'
}

finds_both() {
    need_stepping
    deep $FOUND -- "$SCENES" two_bugs
    expect_json report "[.findings[].stack[0].line] | sort == [$(line_of unset_member), $(line_of unset_flag)]"
}

explains_a_crash() {
    need_stepping
    deep 139 -- "$SCENES" unset_pointer
    has_one $KIND unset_pointer
    expect_match err 'changes the ending'
}

reports_without_the_read() {
    deep $FOUND -- "$SCENES" unwatchable
    expect_json report "[.findings[] | [.kind, .stack]] == [[\"$KIND\", []]]"
    expect_match err '1 byte at offset 100'
    expect_match err '^To repeat it: heapward run --deep -- '
}

# is_correct SCENE COMPLETE
is_correct() {
    deep 0 -- "$SCENES" "$1"
    expect_json report ".findings == [] and .complete == $2"
}

check "a finding names the stack, the bytes, the member, the read and the change" names_everything
check "bytes that leave by a system call count" counts_sent_bytes
check "a flag that only changes the allocations counts" is_found unset_flag unset_flag 'changes the allocations'
check "one block of many, after realloc" is_found one_of_many one_of_many '8 bytes at offset 8'
check "the rest of a buffer after a short read" is_found short_read short_read '1 byte at offset 5'
check "a thread that blocks every signal" is_found in_thread unset_member '4 bytes at offset 12'
check "the steady part of the output is used" is_found_despite_a_clock
check "the search goes on after a finding" finds_both
check "a crash gets the read that led to it" explains_a_crash
check "a read that cannot be watched is still reported" reports_without_the_read
check "copied padding is no finding" is_correct padding true
check "clocks, process IDs and chance are no finding" is_correct unsteady false
check "state that is kept between runs is no finding" is_correct alternating false
finish
