#!/usr/bin/env bash
# libmtrace and `heapward trace`: what is recorded, and that the program is left alone.
# shellcheck source=tests/support/traces.sh
. "$SOURCE_DIR/tests/support/traces.sh"

every_function() {
    record "$KNOWN" functions
    expect_profile '.complete and .allocations == 11 and .allocated_bytes == 1665 and .frees == 11 and
        .failures == 3 and .peak_bytes == 1645 and .unfreed == {blocks: 0, bytes: 0} and
        .calls == {malloc: 2, calloc: 1, realloc: 3, memalign: 1, posix_memalign: 1, aligned_alloc: 1,
                   valloc: 1, pvalloc: 1, new: 0, "new[]": 0}'
}

# libc keeps one block for each thread's table of thread-local storage.
threads_are_exact() {
    record "$KNOWN" exchange
    expect_profile "(.by.peak | map(select(.key != \"fill\").bytes) | add) as \$libc |
        .complete and .threads == 5 and .stray_frees == 0 and .allocations == 80000 + 28 + 4 and
        .frees == .allocations - .unfreed.blocks and .peak_bytes == 400000 + \$libc and \$libc < 4000 and
        ($(site_in peak fill) | .blocks == 4000) and
        ($(site_in unfreed leak) | .blocks == 28 and .bytes == 28 * 333 and .stack[0].line == $(leak_line))"
}

racing_reallocs_pair_up() {
    GLIBC_TUNABLES=glibc.malloc.tcache_count=0:glibc.malloc.arena_max=1 record "$KNOWN" scramble
    expect_profile '.allocations == 80004 and .stray_frees == 0 and .frees == .allocations - .unfreed.blocks'
}

threads_share_streams() {
    record_raw "" "$KNOWN" brief-threads 500
    expect_profile '.threads == 501 and .allocations == 501'
    [ "$(stat -c %s trace)" -lt $((100 * $(getconf PAGESIZE))) ] || fail "a chunk for each thread"
}

survives() {
    local signal=$1
    expect_status $((128 + signal)) "$HEAPWARD" trace -o trace -- "$KNOWN" die "$signal"
    expect_status $((128 + signal)) env LD_PRELOAD="$LIBMTRACE" MTRACE_OPTIONS=output=raw "$KNOWN" die "$signal"
    for file in trace raw.*; do
        summarise "$file"
        expect_profile '.complete and .allocations == 100007 and .frees == 100000 and (.processes[0].exited | not)'
    done
}

follows_fork_and_exec() {
    record "$KNOWN" family
    expect_profile '.complete and [.processes[].unfreed.blocks] == [1, 2, 3, 4] and .stray_frees == 1 and
        [.processes[].forked] == [false, true, false, true] and .processes[1].pid == .processes[2].pid and
        [.processes[].peak_bytes] == [433, 666, 999, 1332] and .peak_bytes == 433 + 1332'
    summarise trace --process "$(jq -r '.processes[2].id' profile.json)"
    expect_profile '.allocations == 3 and (.processes[0].command | endswith("leak 3"))'
    expect_status 2 "$HEAPWARD" profile trace --process 0
    expect_match err "has no process '0'; it has [0-9]+\.0 \(known\)"
}

follows_dlclose() {
    record "$KNOWN" plugins "$BUILD_DIR"/tests/stacks/{small,large}_frame.so
    "$HEAPWARD" profile trace --format folded --by unfreed >stacks
    expect_match stacks 'main;call_plugins;plugin_call;(allocate_for_plugin;)?leak 666$'
}

cxx_over() {
    [ -n "$1" ] || lacks "that allocator is not installed"
    "$HEAPWARD" trace -o trace -- env "LD_PRELOAD=$LIBMTRACE:$1" "$BUILD_DIR/tests/trace/objects"
    summarise trace --process objects
    expect_profile ".stray_frees == 0 and .frees == .allocations - .unfreed.blocks and
        (.by.allocations[0] | .blocks == 401 and .bytes == 100 * (24 + 48 + 24 + 128) + 4000) and
        any(.by.unfreed[]; (.key | startswith(\"make_objects\")) and .bytes == 4000)"
}

needs_no_descriptor_nor_rights() {
    record "$KNOWN" confined 1000000
    expect_profile '.complete and .allocations == 1000000'
    [ "$(stat -c %s trace)" -lt 2000000 ] || fail "more than a byte an event"
}

depth_is_an_option() {
    "$HEAPWARD" trace -o trace --depth 2 -- "$KNOWN" leak 1
    summarise trace
    expect_profile '[.rows[0].stack[].function] == ["leak", "main"]'
    record_raw malloc_context_size=0 "$KNOWN" leak 1
    expect_profile '.rows == [{key: "(unknown)", blocks: 1, bytes: 333}]'
}

# About 8,000 samples, so a tenth is nine standard deviations.
sampling_estimates() {
    "$HEAPWARD" trace -o trace --sample-bytes 1000 -- "$KNOWN" exchange
    summarise trace
    expect_profile '.sample_bytes == 1000 and .events < 20000 and .stray_frees == 0 and
        (.allocations / 80000 - 1 | fabs) < 0.1 and .unfreed.bytes < 100000'
    expect_status 2 "$HEAPWARD" replay trace
    expect_match err 'only a sample'
}

limit_cuts_the_trace() {
    expect_status 0 "$HEAPWARD" trace -o trace --max-size 1 -- "$KNOWN" churn 1000000
    expect_match err 'record of 1 of 1 processes is cut'
    summarise trace
    expect_profile '(.complete | not) and .allocations > 50000 and (.problems[0] | test("size limit"))'
}

file_size_limit_spares_the_program() {
    (ulimit -f 600 && LD_PRELOAD=$LIBMTRACE MTRACE_OPTIONS=output=raw "$KNOWN" churn 1000000)
    summarise raw.*
    expect_profile '(.complete | not) and .allocations > 10000 and (.problems[0] | test("could not grow"))'
}

full_disk_spares_the_program() {
    mkdir small
    unshare -rm mount -t tmpfs -o size=600k none small 2>/dev/null || skip "cannot mount a small file system"
    # shellcheck disable=SC2016
    unshare -rm bash -ec 'mount -t tmpfs -o size=600k none small
        LD_PRELOAD=$LIBMTRACE MTRACE_OPTIONS=output=small/raw "$KNOWN" churn 1000000
        cp small/raw.* trace'
    summarise trace
    expect_profile '(.complete | not) and .allocations > 10000 and (.problems[0] | test("disk was full"))'
}

full_output_keeps_the_status() {
    expect_status 3 "$HEAPWARD" trace -o /dev/full -- bash -c 'exit 3'
    expect_match err '/dev/full is cut short: No space left'
}

is_transparent() {
    mkdir scratch
    expect_equal "$(echo in | TMPDIR=$PWD/scratch "$HEAPWARD" trace -o trace -- cat)" in
    expect_equal "$(ls scratch)" ""
    expect_same "$("$HEAPWARD" trace -o trace -- ls /proc/self/fd)" "$(ls /proc/self/fd)"
    expect_status 7 "$HEAPWARD" trace -o trace -- bash -c 'exit 7'
    record true
    expect_profile '.complete and .allocations == 0'
}

failures_spare_an_old_trace() {
    echo old >trace
    expect_status 127 "$HEAPWARD" trace -o trace -- ./missing
    expect_status 126 "$HEAPWARD" trace -o trace -- ./trace
    expect_status 127 "$HEAPWARD" trace -o new -- ./missing
    expect_status 125 "$HEAPWARD" trace -o trace --depth many -- true
    expect_status 125 "$HEAPWARD" trace -o no/folder -- true
    expect_status 125 "$HEAPWARD" trace -- true
    expect_equal "$(cat trace)" old
    [ ! -e new ] || fail "an empty trace was left"
    echo 'int main(void) { return 0; }' | $CC -static -xc - -o static || lacks "no static libc"
    expect_status 125 "$HEAPWARD" trace -o trace -- ./static
    expect_match err 'no process was traced'
}

survivors_are_cut() {
    mkfifo started finish
    expect_status 0 "$HEAPWARD" trace -o trace -- bash -c 'bash -c "echo >started; read <finish" & read <started'
    echo >finish
    expect_match err '1 of [0-9]+ processes outlived the command'
    summarise trace
    expect_profile '(.complete | not) and (.problems[0] | test("still running"))'
}

bad_options_are_named() {
    expect_status 1 env LD_PRELOAD="$LIBMTRACE" MTRACE_OPTIONS=sample_byte=1 "$KNOWN" leak 1
    expect_match err "sample_byte.*sample_bytes"
    expect_status 0 env LD_PRELOAD="$LIBMTRACE" MTRACE_OPTIONS=help=1:output=no/folder "$KNOWN" leak 1
    expect_match err 'malloc_context_size=16'
    expect_match err 'cannot create .*no such folder'
}

mtrace_writes_glibcs_text() {
    LD_PRELOAD=$LIBMTRACE MALLOC_TRACE=log "$KNOWN" mtrace
    expect_equal "$(ls)" log
    expect_equal "$(sed -E 's/^@ [^ ]+ (.).*/\1/' log | tr -d '\n')" '= Start+++++++++++!<>+----------+= End'
    summarise log
    expect_profile ".complete and .allocations == 12 and .failures == 3 and .unfreed.bytes == 333 and
        .by.unfreed[0].stack[0].line == $(leak_line)"
    need mtrace
    expect_status 1 mtrace "$KNOWN" log
    expect_match out "0x14d +at .*known.c:$(leak_line)"
}

check "every function is recorded, with its size" every_function
check "counts, peak and leaks are exact across threads" threads_are_exact
check "racing reallocs and frees pair up" racing_reallocs_pair_up
check "short threads reuse each other's streams" threads_share_streams
check "abort loses no call" survives 6
check "SIGKILL loses no call" survives 9
check "fork, clone and exec are followed" follows_fork_and_exec
check "a plugin keeps its frames after dlclose" follows_dlclose
check "C++ over glibc" cxx_over "$(find_library libc.so.6)"
check "C++ over libmcheck" cxx_over "$LIBMCHECK"
check "C++ over jemalloc" cxx_over "$(find_library libjemalloc.so.2)"
check "a confined daemon is still recorded" needs_no_descriptor_nor_rights
check "the depth of stacks is an option" depth_is_an_option
check "sampling estimates the totals" sampling_estimates
check "the size limit cuts the trace" limit_cuts_the_trace
check "RLIMIT_FSIZE cuts the trace, not the program" file_size_limit_spares_the_program
check "a full disk cuts the trace, not the program" full_disk_spares_the_program
check "a full output keeps the command's status" full_output_keeps_the_status
check "the command keeps its input, descriptors and status" is_transparent
check "a failure to start spares an old trace" failures_spare_an_old_trace
check "a process that outlives the command is marked" survivors_are_cut
check "bad options and paths are named" bad_options_are_named
check "mtrace() writes what glibc's script reads" mtrace_writes_glibcs_text
finish
