#!/usr/bin/env bash
# Every correct program runs at every level, with no report.
# shellcheck source=../support/tap.sh
. "$SOURCE_DIR/tests/support/tap.sh"

runs() {
    expect_status 0 timeout -k 5 120 env LD_PRELOAD="$LIBMCHECK" MCHECK_OPTIONS="level=$2" "$BUILD_DIR/tests/correct/$1"
    expect_no_match err 'ERROR: libmcheck'
    ! grep '^skipped: ' err || skip "$(cat err)"
}

for source in "$SOURCE_DIR"/tests/correct/*.c "$SOURCE_DIR"/tests/correct/*.cc; do
    name=$(basename "${source%.*}")
    for level in fast full guard; do
        case $level/$name in
        # These take seconds each; EVERY_COMBINATION=1 runs them too.
        guard/memory_return | guard/many_mappings | guard/thread_exit) [ -n "${EVERY_COMBINATION:-}" ] || continue ;;
        esac
        check "$name at $level" runs "$name" "$level"
    done
done
finish
