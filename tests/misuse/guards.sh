#!/usr/bin/env bash
# The guards that the full level spends, and those that a process puts on a site after a finding.
# shellcheck source=../support/tap.sh
. "$SOURCE_DIR/tests/support/tap.sh"

SITES=halt_on_error=0:sample_rate=0:seed=1:learned_sites=sites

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
    runs 23 $SITES learner over+late
    expect_match err 'is marked corrupt'
    expect_equal "$(stat -c %a sites)" 600
    printf 'site-1 0x12 9 0 0 0 0 0\nsite-1 0x1' >>sites
    runs 23 $SITES learner over+late from-the-start
    expect_equal "$(cat out)" 0
    expect_no_match err 'is marked corrupt'
}

catches_both() {
    runs 23 level=full:halt_on_error=0:guard_effort=0:seed=1 learner over+under
    grep -B1 '^WRITE, found at the access' err >caught
    expect_match caught heap-buffer-overflow
    expect_match caught heap-buffer-underflow
}

is_safe_from_the_start() {
    runs 23 $SITES learner over from-the-start
    expect_no_match err 'is marked corrupt'
}

reads_an_edited_file() {
    runs 23 $SITES learner over
    { printf '\xef\xbb\xbf' && sed 's/ /\t/g; s/^/  /; s/$/ # ours\r/' sites && printf '\r\n# end'; } >edited
    mv edited sites
    is_safe_from_the_start
    expect_no_match err 'is ignored'
}

appends_after_a_torn_line() {
    printf '# ours\nsite-1 0x1' >sites
    runs 23 $SITES learner over
    expect_match err 'line 2 of learned_sites is ignored'
    expect_no_match sites '.site-1'
}

outlives_lapsed_sites() {
    seq -f 'site-1 %.0f 2 0x1 0 0xffffffffffffffff 4096 0' 30000 >sites
    runs 23 $SITES learner over
    expect_match err '^Later blocks from this site are set apart'
    is_safe_from_the_start
}

dies_of_calling_a_freed_block() {
    runs 139 "$1" guarded called
    expect_match err 'ERROR: libmcheck: heap-use-after-free'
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
check "blocks that each shrink once keep their guards" catches level=guard trimmed heap-buffer-overflow
check "guard_effort=0 guards nothing" runs 0 level=full:guard_effort=0 guarded first
for options in level=full level=full:guard_effort=0 level=guard; do
    check "$options: new bytes hold junk" runs 0 $options guarded junk
done
check "a process that keeps forking gives up its guards, and its children have theirs" forks_cheaply
check "and its blocks keep the protection that it gave them" runs 0 level=full going_on protects
check "a child's freed blocks give their mappings back" runs 0 level=full going_on inherits
check "writes to many freed blocks take few mappings" runs 23 level=guard:guard_method=mprotect:halt_on_error=0 going_on writes
for options in sample_rate=1 level=full:halt_on_error=0; do
    check "$options: a call to a freed block does not hang" dies_of_calling_a_freed_block $options
done
check "a forked worker stays small" runs 0 level=fast going_on worker
for level in fast full; do
    check "$level: an overflow is soon caught, and harms nothing more" learns level=$level over 'the overrun'
    check "$level: so is an underflow" learns level=$level under 'the overrun'
done
check "full: and a write after free" learns level=full:quarantine_size_mb=0 late 'the late write'
check "fast: likewise" learns level=fast late 'the late write'
check "a restarted process is safe from the start, at several sites" remembers
check "two sites behind one wrapper are both caught" catches_both
check "a file of sites may be edited" reads_an_edited_file
check "a torn line is mentioned, and spoils no other" appends_after_a_torn_line
check "the sites of old builds do not crowd out new ones" outlives_lapsed_sites
check "a file of sites that cannot be read is refused" refuses_an_unreadable_file
finish
