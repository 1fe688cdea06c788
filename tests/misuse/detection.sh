#!/usr/bin/env bash
# Every level finds what it owes, at sizes from each sort of span, and names the right kind.
# shellcheck source=../support/tap.sh
. "$SOURCE_DIR/tests/support/tap.sh"

SIZES=(13 16 100 4096 20000 196608 600000 3000000)

# The first level that owes it, its kind, and the errors.
OWED='fast double-free double-free double-free-later double-free-threads realloc-freed
fast bad-free free-interior free-stack free-mapping
fast heap-buffer-overflow overflow-nul overflow-32 overflow-realloc overflow-shrunk overflow-aligned
fast heap-buffer-underflow underflow-1 underflow-8
fast heap-use-after-free write-freed
full heap-buffer-overflow overflow-kept memcpy-from memset-past strcpy-past strchr-past strcmp-past
full heap-use-after-free write-freed-end write-moved strlen-freed
full alloc-dealloc-mismatch new-free array-delete
full free-size-mismatch wrong-size
guard heap-buffer-overflow read-past
guard heap-use-after-free read-freed'

errors() {
    LD_PRELOAD=$LIBMCHECK MCHECK_OPTIONS=$1 "$BUILD_DIR/tests/misuse/errors" "${@:2}"
}

finds() {
    for size in "${SIZES[@]}"; do
        echo "size $size"
        expect_status 23 errors "$1:abort_on_error=0" "$3" "$size"
        read -r first <err
        [[ $first == ==*"==ERROR: libmcheck: $2 on address 0x"* ]] || fail "$(cat err)"
    done
}

finds_nothing() {
    for size in "${SIZES[@]}"; do
        for sound in none strings-within; do
            expect_status 0 errors "$1" "$sound" "$size"
            [ ! -s err ] || fail "$(cat err)"
        done
    done
}

for options in level=fast level=full level=guard level=guard:guard_method=mprotect; do
    check "$options: nothing in sound programs" finds_nothing "$options"
    while read -r level kind names; do
        [[ $level == fast || $options == level=guard* || $options == "level=$level" ]] || continue
        for name in $names; do
            check "$options: $name" finds "$options" "$kind" "$name"
        done
    done <<<"$OWED"
done
finish
