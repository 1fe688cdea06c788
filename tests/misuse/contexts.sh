#!/usr/bin/env bash
# Memory contexts work, give their memory back, and get each level's checks.
# shellcheck source=../support/tap.sh
. "$SOURCE_DIR/tests/support/tap.sh"

read -ra compiler <<<"$CC ${LDFLAGS:-}"
"${compiler[@]}" -g -w -I"$SOURCE_DIR" "$SOURCE_DIR/tests/misuse/contexts.c" "$LIBMCHECK" \
    -Wl,-rpath,"${LIBMCHECK%/*}" -o "$SCRATCH/contexts"

holds() {
    MCHECK_OPTIONS=level=$1 expect_status 0 "$SCRATCH/contexts" "$2" 1000
}

is_reported() {
    for size in 13 1000 100000 3000000; do
        MCHECK_OPTIONS=level=$1:abort_on_error=0 expect_status 23 "$SCRATCH/contexts" "$2" $size
        expect_match err "ERROR: libmcheck: $3 on"
        expect_match err "$size-byte block .* of context \"request\""
    done
}

refuses_a_deleted_context() {
    expect_status 134 "$SCRATCH/contexts" deleted 10
    expect_match err 'context "request" was used after'
}

for level in fast full guard; do
    check "$level: the accounts are true" holds $level accounts
    check "$level: freed blocks are used again" holds $level reuse
    check "$level: an overflow" is_reported $level overflow heap-buffer-overflow
    check "$level: a write after a reset" is_reported $level write heap-use-after-free
    check "$level: a free after a reset" is_reported $level free double-free
done
check "fast: deleting gives memory back" holds fast memory
check "full: deleting gives memory back" holds full memory
check "a deleted context is refused" refuses_a_deleted_context
finish
