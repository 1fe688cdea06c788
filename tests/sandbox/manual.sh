#!/usr/bin/env bash
# A seccomp filter that allows what libmcheck(7) lists, and kills for the rest, harms no program.
# shellcheck source=../support/tap.sh
. "$SOURCE_DIR/tests/support/tap.sh"

readonly SANDBOX=$BUILD_DIR/tests/compat/sandbox

filter_is_the_manuals() {
    sed -n '/^\.SH SANDBOXES/,/must not kill/p' "$SOURCE_DIR/man/libmcheck.7" |
        awk '/^\.BR? / && $2 != "seccomp" { print $2 }' | sort >manual
    [ -s manual ]
    diff manual <("$SANDBOX" list | sort)
}

need_seccomp() {
    "$SANDBOX" thread_ends 2>probe || true
    ! grep '^skipped: ' probe || skip "$(cat probe)"
}

plays() {
    need_seccomp
    expect_status 0 env LD_PRELOAD="$LIBMCHECK" MCHECK_OPTIONS=level="$2" "$SANDBOX" "$1"
    expect_status 0 "$HEAPWARD" run --level "$2" -- "$SANDBOX" "$1"
    expect_no_match err 'SIGSYS'
}

reports() {
    need_seccomp
    expect_status 134 env LD_PRELOAD="$LIBMCHECK" MCHECK_OPTIONS=level="$1" "$SANDBOX" report
    expect_match err 'double-free'
    "$HEAPWARD" run --level "$1" -- "$SANDBOX" report 2>told || true
    expect_match told 'double-free'
}

# Each thread under the runner gets a signal stack, which must not cost it a mapping, nor /proc a second visit.
threads_are_cheap() {
    strace -f -qq -o calls -e trace=openat,mprotect "$HEAPWARD" run --level fast -- "$SANDBOX" many_threads
    [ "$(grep -c 'thread-self/status' calls)" -le 110 ]
    [ "$(grep -c 'mprotect(.*, PROT_NONE' calls)" -le 80 ]
}

check "the filter allows exactly what the manual lists" filter_is_the_manuals
for level in fast full guard; do
    for scene in alone threads thread_ends handlers forks locked; do
        check "$scene, at $level" plays $scene $level
    done
    check "a finding is reported, at $level" reports $level
done
check "threads use one another's signal stacks" threads_are_cheap
finish
