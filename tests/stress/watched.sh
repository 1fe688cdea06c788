#!/bin/bash
# races.c again, with the heap built under ThreadSanitizer.
# shellcheck source=tests/support/tap.sh
. "$SOURCE_DIR/tests/support/tap.sh"

no_races() {
    local status=0 launcher=(setarch -R)
    # Older versions cannot start where the kernel scatters mappings widely.
    "${launcher[@]}" true || launcher=()
    TSAN_OPTIONS=halt_on_error=1:atexit_sleep_ms=0 "${launcher[@]}" "$BUILD_DIR/tests/stress/races_watched" >out 2>&1 ||
        status=$?
    if grep -qE 'FATAL: ThreadSanitizer:? (unexpected memory mapping|unsupported VMA)' out; then
        skip "ThreadSanitizer cannot start here"
    fi
    [ $status = 0 ] || fail "$(head -n 58 out)"
    expect_match out '^ok 3'
}

check "ThreadSanitizer sees no race among threads, fork, trimming and corruption" no_races
finish
