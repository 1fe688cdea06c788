#!/bin/bash
# A fuzzer's crash must come again, so under a seed nothing that decides what is caught may follow the clock.
# shellcheck source=tests/support/tap.sh
. "$SOURCE_DIR/tests/support/tap.sh"

# sample SEED MICROSECONDS-OF-PAUSE
sample() {
    LD_PRELOAD=$LIBMCHECK MCHECK_OPTIONS=seed=$1:sample_rate=200 "$BUILD_DIR/tests/stress/sampled" "$2"
}

same_sample_at_any_pace() {
    sample 1 0 >quick
    sample 1 20000 >slow
    sample 2 0 >other
    [ -s quick ] || fail "no block was guarded"
    cmp quick slow
    ! cmp -s quick other || fail "the seed makes no difference"
}

check "a seed guards the same blocks, however fast the program runs" same_sample_at_any_pace
finish
