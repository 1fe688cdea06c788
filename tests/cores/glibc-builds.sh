#!/bin/bash
# Exact live counts and no finding, in cores from the builds of glibc that GLIBC_BUILDS names (see
# make-glibc-cores).  By default only those that need no download; in CI, Debian's other releases too.
# shellcheck source=tests/cores/subject.sh
. "$SOURCE_DIR/tests/cores/subject.sh"

builds=${GLIBC_BUILDS:-host host-aarch64 ${CI:+debian-bullseye debian-trixie debian-sid}}
cores=${GLIBC_CORES:-$SCRATCH/cores}

exact() {
    local case=$cores/$1
    if [ ! -d "$case" ]; then
        expect_match "$SCRATCH/made" '^skipped '
        [[ $1 != host* ]] || lacks "$(grep '^skipped ' "$SCRATCH/made")"
        skip "$(grep '^skipped ' "$SCRATCH/made" | head -n 1)" # a download
    fi
    ask dump "$case/core"
    expect_json out ".allocator == \"glibc\" and .complete and .live.blocks == $(jq .blocks "$case/truth.json")"
    expect_json out ".live.bytes == $(jq .bytes "$case/truth.json") and .findings == []"
    expect_status 0 "$HEAPWARD" verify "$case/core"
    expect_status 0 "$HEAPWARD" dump "$case/core"
    expect_match out ' in main .*known_heap.c'
    rm "$case/core"
}

for build in $builds; do
    "$SOURCE_DIR/tests/cores/make-glibc-cores" "$cores" "$build" >"$SCRATCH/made"
    check "$build, dynamic" exact "$build-dynamic"
    check "$build, static" exact "$build-static"
done
finish
