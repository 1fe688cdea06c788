#!/usr/bin/env bash
# The guards that the full level spends, and those that a process puts on a site after a finding.
# shellcheck source=../support/tap.sh
. "$SOURCE_DIR/tests/support/tap.sh"

# runs STATUS OPTIONS PROGRAM ARGUMENT...
runs() {
    expect_status "$1" timeout -s KILL 100 env LD_PRELOAD="$LIBMCHECK" MCHECK_OPTIONS="$2" "$BUILD_DIR/tests/misuse/$3" "${@:4}"
}

# catches OPTIONS SCENE KIND
catches() {
    runs 134 "$1" guarded "$2"
    expect_match err "ERROR: libmcheck: $3"
    expect_match err '^READ, found at the access'
}

# The lines of the bad writes that were caught in the act.
writing_lines() {
    grep -A1 '^WRITE, found at the access' err | sed -nE 's/.*learner\+(0x[0-9a-f]+).*/\1/p' |
        addr2line -e "$BUILD_DIR/tests/misuse/learner" | sed -E 's/.*:([0-9]+).*/\1p/' >lines
    sed -nf lines "$SOURCE_DIR/tests/misuse/learner.c"
}

# learns OPTIONS SCENE COMMENT
learns() {
    runs 23 "$1:halt_on_error=0:sample_rate=0:guard_effort=0:seed=1" learner "$2"
    expect_equal "$(cat out)" 0
    expect_match err '^Later blocks from this site are set apart'
    writing_lines >written
    expect_match written "$3"
}

remembers() {
    local options=halt_on_error=0:sample_rate=0:seed=1:learned_sites=sites
    runs 23 $options learner over+late
    expect_match err 'is marked corrupt'
    expect_equal "$(stat -c %a sites)" 600
    printf 'site-1 0x12 9 0 0 0 0 0\nsite-1 0x1' >>sites
    runs 23 $options learner over+late from-the-start
    expect_equal "$(cat out)" 0
    expect_no_match err 'is marked corrupt'
}

refuses_an_unreadable_file() {
    runs 1 learned_sites=. learner over
    expect_match err 'cannot read this file of learned sites'
}

forks_cheaply() {
    runs 0 level=full going_on forks
    expect_match err 'heap-use-after-free'
}

for method in auto mprotect; do
    for level in full guard; do
        options=level=$level:guard_method=$method
        check "$options: a first block is guarded" catches $options first heap-use-after-free
        check "$options: so is one from a new stack" catches $options past heap-buffer-overflow
        check "$options: realloc moves it" catches $options moved heap-use-after-free
        check "$options: and guards its new end" catches $options shrunk heap-buffer-overflow
        check "$options: locked memory keeps its guards" catches $options locked heap-use-after-free
    done
done
check "guard_effort=0 guards nothing" runs 0 level=full:guard_effort=0 guarded first
for options in level=full level=full:guard_effort=0 level=guard; do
    check "$options: new bytes hold junk" runs 0 $options guarded junk
done
check "a process that keeps forking gives up its guards, and its children have theirs" forks_cheaply
check "a forked worker stays small" runs 0 level=fast going_on worker
for level in fast full; do
    check "$level: an overflow is soon caught, and harms nothing more" learns level=$level over 'the overrun'
    check "$level: so is an underflow" learns level=$level under 'the overrun'
done
check "full: and a write after free" learns level=full:quarantine_size_mb=0 late 'the late write'
check "fast: likewise" learns level=fast late 'the late write'
check "a restarted process is safe from the start, at several sites" remembers
check "a file of sites that cannot be read is refused" refuses_an_unreadable_file
finish
