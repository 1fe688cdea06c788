#!/usr/bin/env bash
# What the library asks of the kernel, and how it takes a refusal.
# shellcheck source=../support/tap.sh
. "$SOURCE_DIR/tests/support/tap.sh"

readonly PROGRAMS=$BUILD_DIR/tests/compat

# memory_calls LIBRARY PATTERN
memory_calls() {
    strace -f -qq -o calls -e trace=%memory,getppid -E LD_PRELOAD="$1" -E MCHECK_OPTIONS=seed=1 "$PROGRAMS/reuse" "$2"
    expect_equal "$(grep -c 'getppid(' calls)" 2 >&2
    awk '/getppid\(/ { marks++; next } marks == 1 && /\(/ { count++ } END { print count + 0 }' calls
}

at_most() {
    echo "$1, against a limit of $2"
    [ "$1" -le "$2" ]
}

does_not_thrash() {
    at_most "$(memory_calls "$LIBMCHECK" steady)" 4
    at_most "$(memory_calls "$LIBMCHECK" ragged)" "$(memory_calls '' ragged)"
}

survives_refusals() {
    MCHECK_OPTIONS=$1:seed=1 expect_status 0 "$PROGRAMS/refusals" each
    at_most 20 "$(cat out)"
}

works_in_128_mib() {
    ulimit -v $((128 << 10))
    for program in every_new exit_with_threads close_fds; do
        LD_PRELOAD=$LIBMCHECK MCHECK_OPTIONS=level=$1 "$BUILD_DIR/tests/correct/$program"
    done
}

works_in_a_sandbox() {
    expect_status 0 env LD_PRELOAD="$LIBMCHECK" MCHECK_OPTIONS="$1" "$PROGRAMS/sandbox"
    ! grep '^skipped: ' err || skip "$(cat err)"
}

gives_back_charge() {
    echo 0 >lenient
    echo 2 >strict
    local usual
    usual=$(OVERCOMMIT_FILE=lenient "$PROGRAMS/refusals" commit)
    at_most "$(OVERCOMMIT_FILE=strict "$PROGRAMS/refusals" commit)" $((usual - 16))
    at_most "$(OVERCOMMIT_FILE=lenient PRETEND_SECURE=1 "$PROGRAMS/refusals" commit)" $((usual - 16))
}

places() {
    LD_PRELOAD=$LIBMCHECK MCHECK_OPTIONS=seed=1:sample_rate=0 "$PROGRAMS/placement" "$1"
}

check "a freed block waits for later frees" places quarantine
check "a large block grows where it lies" places growth
check "large blocks use the memory that small ones left" places borrowing
check "a large block in quarantine gives up its pages when the process grows" places hollowing
check "blocks are found wherever their heaps lie" places distance
check "a thread that reuses large blocks makes few memory system calls" does_not_thrash
for level in fast full guard; do
    check "at $level, any memory system call may fail" survives_refusals level=$level
    check "at $level, 128 MiB of address space is enough" works_in_128_mib $level
done
check "fast, with samples, works under a strict seccomp filter" works_in_a_sandbox sample_rate=1
check "so does full" works_in_a_sandbox level=full
check "and guard" works_in_a_sandbox level=guard
check "under strict overcommit or set-uid, shrinking gives back the commit charge" gives_back_charge
finish
