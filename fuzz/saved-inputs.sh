#!/bin/bash
# Every harness on its saved inputs: the seeds, and each input that once showed a fault.
# shellcheck source=tests/support/tap.sh
. "$SOURCE_DIR/tests/support/tap.sh"

passes() {
    local inputs
    mapfile -t inputs < <(compgen -G "$SOURCE_DIR/fuzz/inputs/$2")
    [ ${#inputs[@]} -gt 0 ] || fail "there are no inputs"
    for input in "${inputs[@]}"; do
        "$BUILD_DIR/fuzz/$1" "$input" || fail "it failed on $input"
    done
    # As under AFL++, which sends many to one process.
    "$BUILD_DIR/fuzz/$1" "${inputs[@]:0:3}" || fail "it failed on several inputs in a row"
}

check "there are targets" grep -q '^[a-z]' "$SOURCE_DIR/fuzz/targets"
while read -r target harness _ _ inputs; do
    check "$target passes its saved inputs" passes "$harness" "$inputs"
done < <(grep -v '^#' "$SOURCE_DIR/fuzz/targets")
check "every planted bug still fits the heap's source" "$SOURCE_DIR/fuzz/plant-bugs.sh" --check
finish
