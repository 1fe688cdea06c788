#!/usr/bin/env bash
# Checking goes on around signal handlers, and holds for the largest blocks.
# shellcheck source=../support/tap.sh
. "$SOURCE_DIR/tests/support/tap.sh"

# reports KIND STATUS OPTIONS PROGRAM ARGUMENT...
reports() {
    expect_status "$2" timeout -s KILL 60 env LD_PRELOAD="$LIBMCHECK" MCHECK_OPTIONS="$3" "$BUILD_DIR/tests/misuse/$4" "${@:5}"
    expect_equal "$(grep -c '^SUMMARY' err)" 1
    expect_match err "^SUMMARY: libmcheck: $1"
}

outlives_handlers() {
    for function in small large trim statistics tune verify contexts fork; do
        reports double-free 23 "level=$1:abort_on_error=0" interrupted $function "$2"
    done
}

outlives_handlers_in_reports() {
    expect_status 23 timeout -s KILL 60 env LD_PRELOAD="$LIBMCHECK" MCHECK_OPTIONS=halt_on_error=0 \
        "$BUILD_DIR/tests/misuse/interrupted" findings jump
    expect_match err '^SUMMARY: libmcheck: double-free'
}

check "a handler may jump out of the counting of a finding" outlives_handlers_in_reports
for level in fast full; do
    check "$level: a handler may allocate inside any of our functions" outlives_handlers $level return
    check "$level: or jump out of it" outlives_handlers $level jump
    check "$level: one that we never heard of may allocate too" outlives_handlers $level hidden
    check "$level: a long overrun of a mapped block is a finding" reports heap-buffer-overflow 134 level=$level big_blocks forwards
    check "$level: after realloc too" reports heap-buffer-overflow 134 level=$level big_blocks grown
    check "$level: and backwards" reports heap-buffer-underflow 134 level=$level big_blocks backwards
    check "$level: a write to where a mapped block was before realloc" reports heap-use-after-free 134 level=$level big_blocks moved
    check "$level: or a free of it" reports double-free 134 level=$level big_blocks moved-freed
done
check "an endless overrun that is let go on stops short of other memory" \
    reports heap-buffer-overflow 139 halt_on_error=0 big_blocks forwards
check "a damaged block that is too large for evidence is given back" \
    reports heap-buffer-overflow 23 halt_on_error=0 big_blocks evidence
finish
