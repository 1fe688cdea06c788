#!/bin/bash
# --deep finds reads just outside a block, and is not fooled by programs that need alignment.
# shellcheck source=tests/deep/support.sh
. "$SOURCE_DIR/tests/deep/support.sh"

# is_found KIND SCENE
is_found() {
    [ "$1" = heap-buffer-underflow ] || need_stepping
    run_json 0 -- "$SCENES" "$2"
    deep $FOUND -- "$SCENES" "$2"
    has_one "$@"
    expect_json report '.complete and .notices == []'
    repeats "$@"
}

is_found_in_a_crowd() {
    need_stepping
    MCHECK_OPTIONS=guard_budget_mb=2 deep $FOUND -- "$SCENES" crowded
    has_one heap-buffer-overflow one_int_past
    expect_json report '(.complete | not) and any(.notices[]; test("too many or too large"))'
}

replaces_damage_by_its_write() {
    need_stepping
    deep 134 -- "$SCENES" write_past
    has_one heap-buffer-overflow write_past
}

is_correct() {
    deep 0 -- "$SCENES" "$1"
    expect_json report '.findings == [] and .crashes == []'
    expect_json report '(.complete | not) and any(.notices[]; test("aligned"))'
}

is_found_beside_tags() {
    need_stepping
    deep $FOUND -- "$SCENES" tags_then_bug
    has_one heap-buffer-overflow one_int_past
}

check "one int past the end" is_found heap-buffer-overflow one_int_past
check "a word that straddles the end" is_found heap-buffer-overflow straddle
check "one byte before the start" is_found heap-buffer-underflow one_byte_before
check "a rare stack gets its guard when the pool is full" is_found_in_a_crowd
check "damage that was found later becomes the write" replaces_damage_by_its_write
check "vectors in a record with a tail are no finding" is_correct vector_and_tail
check "a tag that is misread is no finding" is_correct misread_tag
check "an aligned word that starts inside is no finding" is_correct whole_words
check "a bug is found in a program that tags pointers" is_found_beside_tags
finish
