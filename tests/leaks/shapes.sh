#!/bin/bash
# The check at exit and `heapward leaks` follow one set of rules, so each shape has one answer for both.
# shellcheck source=tests/support/tap.sh
. "$SOURCE_DIR/tests/support/tap.sh"

SHAPES=$BUILD_DIR/tests/leaks/shapes

# at_exit LEVEL SHAPE DIRECT-BYTES INDIRECT-BLOCKS
at_exit() {
    expect_status $(($3 ? 23 : 0)) env LD_PRELOAD="$LIBMCHECK" MCHECK_OPTIONS="detect_leaks=1:level=$1" "$SHAPES" "$2"
    expect_equal "$(awk '/^(Direct|Indirect) leak of/ { if ($1 == "Direct") bytes += $4; else blocks += $7 }
                         END { print bytes + 0, blocks + 0 }' err)" "$3 $4"
}

# start LIBRARY SHAPE: sets `pid`.
start() {
    [ -x "$HEAPWARD" ] || skip "built without the CLI"
    mkfifo ready
    LD_PRELOAD=$1 MCHECK_OPTIONS=level=full "$SHAPES" "$2" wait >ready &
    pid=$!
    trap 'kill $pid' EXIT
    read -r _ <ready
}

look() {
    "$HEAPWARD" leaks --pid "$pid" --format json >report 2>err || true
    [ -s report ] || excuse_without_ptrace "$(<err)"
}

# from_outside LIBRARY SHAPE DIRECT-BYTES INDIRECT-BLOCKS.  glibc rounds a size up by less than 16.
from_outside() {
    start "$1" "$2"
    look
    expect_json report "(.direct | .bytes >= $3 and .bytes < $3 + 16 * .blocks) and .indirect.blocks == $4"
}

snapshots_in_realloc() {
    start "$LIBMCHECK" in_realloc
    for _ in {1..12}; do
        look
        expect_json report '.leaked.blocks == 0 or .complete == false'
    done
}

sees_all_in_an_old_place() {
    start "$LIBMCHECK" in_old_place
    look
    expect_json report '.leaked.blocks == 0 and .complete'
}

is_unsure_of_what_was_not_dumped() {
    start "$LIBMCHECK" not_dumped
    look
    expect_json report '.leaked.blocks > 0 and .complete == false'
}

top_agrees_on_disguised_pointers() {
    start "$LIBMCHECK" disguised
    look
    expect_status 0 "$HEAPWARD" top --pid "$pid" --by root --format json
    expect_json out '[.rows[] | select(.key == "(leaked)") | .bytes] == [5057] and
                     any(.rows[]; .key == "a tagged or unaligned pointer")'
}

names_the_holder() {
    [ -x "$HEAPWARD" ] || skip "built without the CLI"
    expect_status 23 "$HEAPWARD" run --leaks --report json:report -- "$SHAPES" head_last
    expect_json report '[.findings[] | select(.block.size == 40) | .neighbour.size] == [600]'
}

while read -r shape direct indirect; do
    for level in fast full guard; do
        check "${shape//_/ }: at exit, $level" at_exit $level "$shape" "$direct" "$indirect"
    done
    check "${shape//_/ }: from outside" from_outside "$LIBMCHECK" "$shape" "$direct" "$indirect"
    check "${shape//_/ }: from outside, under glibc" from_outside '' "$shape" "$direct" "$indirect"
done <<'END'
disguised 5027 3
head_first 600 3
head_last 600 3
tree 600 40
joined_stacks 400 0
END
check "in realloc: at exit" at_exit full in_realloc 0 0
check "in realloc: from outside" snapshots_in_realloc
check "in a freed block's old place: at exit" at_exit fast in_old_place 0 0
check "in a freed block's old place: from outside" sees_all_in_an_old_place
check "not dumped: at exit" at_exit full not_dumped 0 0
check "not dumped: from outside" is_unsure_of_what_was_not_dumped
check "top agrees on disguised pointers" top_agrees_on_disguised_pointers
check "an indirect leak names its holder" names_the_holder
finish
