#!/bin/bash
# Running programs on jemalloc, tcmalloc and musl.  tests/allocators/full-size does the same at length.
# shellcheck source=tests/support/tap.sh
. "$SOURCE_DIR/tests/support/tap.sh"
# shellcheck source=tests/allocators/support.sh
. "$SOURCE_DIR/tests/allocators/support.sh"

needs_snapshots() {
    [ "$(uname -m)" = x86_64 ] || skip "these readers are for x86-64"
    "$HEAPWARD" verify --pid $$ >probe 2>&1 || excuse_without_ptrace "$(tail -n 1 probe)"
}

stays_sound() {
    needs_snapshots
    on_allocator "$1" "$SOURCE_DIR/tests/cores/busy_heap.c" "$SCRATCH" || lacks "$1 is not installed"
    BUSY_HEAP=${command[-1]} "$SOURCE_DIR/tests/bench/busy-snapshots" "$BUILD_DIR" 5 3 "${command[@]:0:${#command[@]}-1}"
}
for allocator in jemalloc tcmalloc musl; do
    check "$allocator: snapshots of busy threads show no damage" stays_sound "$allocator"
done

counts_as_redis_does() {
    needs_snapshots
    need redis-check-rdb
    "$SOURCE_DIR/tests/allocators/redis-count" "$BUILD_DIR" 30
}
check "Redis's live bytes are those that jemalloc counts" counts_as_redis_does

finish
