#!/bin/bash
# The stated limits on input.  Most of what must be refused here is endless, so that a refusal is a quick one.
# shellcheck source=tests/support/traces.sh
. "$SOURCE_DIR/tests/support/traces.sh"
# shellcheck source=tests/support/cores.sh
. "$SOURCE_DIR/tests/support/cores.sh"

readonly KIB=1024 MIB=$((1024 * 1024))
readonly SAMPLE_TRACE=$SOURCE_DIR/tests/trace/version1.trace
export TMPDIR=$SCRATCH

# Should a limit be missing, this ends the command before the disk is full.
ulimit -S -f $((2048 * KIB))

# letters COUNT
letters() {
    head -c "$1" /dev/zero | tr '\0' x
}

# overwrite FILE OFFSET BYTES
overwrite() {
    printf %b "$3" | dd of="$1" bs=1 seek="$2" conv=notrunc status=none
}

sample_core() {
    need xz
    xz -dc "$SOURCE_DIR/tests/samples/heap-1.core.xz" >core
}

endless_streams() {
    need "$1"
    sample_core
    expect_status 2 "$HEAPWARD" dump <("$@" </dev/zero)
    expect_match err "not a core file"
    expect_status 2 "$HEAPWARD" dump <(cat "$HEAPWARD" /dev/zero | "$@")
    expect_match err "ELF file but not a core"
    expect_status 0 "$HEAPWARD" dump <(cat core /dev/zero | "$@") --format json
    expect_json out '(.complete | not) and .live.blocks > 0 and any(.warnings[]; test("goes on with something else"))'
    expect_status 2 "$HEAPWARD" profile <("$@" </dev/zero)
    expect_match err "is not a trace"
}

core_that_claims_too_much() {
    local first_load=$((64 + 56)) file_size=32 memory_size=40 two_tib='\0\0\0\0\0\02\0\0'
    sample_core
    overwrite core $((first_load + file_size)) "$two_tib"
    overwrite core $((first_load + memory_size)) "$two_tib"
    expect_status 2 "$HEAPWARD" dump <(cat core /dev/zero)
    expect_match err "would unpack to more than 1 TiB"
}

very_sparse_core() {
    need zstd
    $CC -fno-builtin -xc - -o sparse <<<'#include <stdlib.h>
        int main(void) { ((volatile char *)calloc(1, 1 << 29))[0] = 1; abort(); }'
    make_core core ./sparse
    zstd -q -1 core
    (($(stat -c %s core) > 1000 * $(stat -c %s core.zst))) || fail "the core is not sparse enough"
    expect_status 0 "$HEAPWARD" dump core.zst --format json
    expect_json out ".complete and .live.bytes >= $((512 * MIB))"
}

many_findings() {
    $CC -fno-builtin -w -xc - -o spoiler <<<'#include <stdlib.h>
        int main(void) { for (int i = 0; i < 1100; i++) ((volatile char *)malloc(20))[20] = 0; abort(); }'
    make_core core LD_PRELOAD="$LIBMCHECK" MCHECK_OPTIONS=sample_rate=0 ./spoiler
    expect_status 1 "$HEAPWARD" verify core --format json
    expect_json out '(.findings | length) == 1000 and .findings_omitted == 100'
}

traces_that_turn_into_something_else() {
    local stopped='(.complete | not) and any(.problems[]; test("goes on with something else"))'
    summarise <(cat "$SAMPLE_TRACE" /dev/zero)
    expect_profile "$stopped and .allocations == 85"
    summarise <(printf '= Start\n+ 0x10 0x20\n' && yes 'no call, though a line of some length')
    expect_profile "$stopped and .allocations == 1"
}

long_traces_are_read_whole() {
    local line calls=40000
    line="@ $(letters $KIB):[0x1] + 0x10 0x20"
    summarise <(yes "$line" | head -n $calls)
    expect_profile ".complete and .allocations == $calls"
    record_raw "" "$KNOWN" churn 1000
    summarise <(cat trace && head -c $((10 * MIB)) /dev/zero && cat "$SAMPLE_TRACE" && head -c $((10 * MIB)) /dev/zero)
    expect_profile '.complete and .allocations == 1085'
}

long_chunk() {
    local size=12 just_over_a_mib='\010\0\020\0'
    record_raw "" "$KNOWN" churn 1000
    overwrite trace $size "$just_over_a_mib"
    "$HEAPWARD" profile trace >out 2>&1 || expect_equal $? 2
    expect_match out 'Incomplete: |ends before its first process'
}

long_line_of_mtrace() {
    printf '= Start\n@ %s:[0x1] + 0x10 0x20\n' "$(letters $((15 * KIB)))" "$(letters $((16 * KIB)))" >text
    summarise text
    expect_profile '(.complete | not) and .allocations == 1'
}

long_logs() {
    local frame
    frame="    #0 0x1 ($HEAPWARD+0x$(nm "$HEAPWARD" | awk '$3 == "main" { print $1 }'))"
    printf '%s\n' "$(letters $((15 * KIB)))$frame" "$(letters $((16 * KIB - 16)))$frame" >log
    expect_status 0 "$HEAPWARD" symbolize log
    expect_equal "$(grep -n ' in main' out | cut -d: -f1)" 1
    expect_equal "$(tail -n 1 out)" "$(tail -n 1 log)"
    expect_status 2 "$HEAPWARD" symbolize <(printf '\xff\xfe' && cat /dev/zero)
    expect_match err "UTF-16 log is too large"
}

long_suppressions() {
    yes '# a comment' | head -c $((16 * MIB)) >rules
    expect_status 0 "$HEAPWARD" run --suppressions rules -- true
    expect_status 0 env LD_PRELOAD="$LIBMCHECK" MCHECK_OPTIONS=suppressions=rules true
    echo >>rules
    expect_status 1 env LD_PRELOAD="$LIBMCHECK" MCHECK_OPTIONS=suppressions=rules true
    expect_match err "too large for a list of suppressions"
    expect_status 125 "$HEAPWARD" run --suppressions /dev/zero -- true
    expect_match err "too large for a list of suppressions"
}

long_option_values() {
    expect_status 1 env LD_PRELOAD="$LIBMCHECK" MCHECK_OPTIONS="log_path=$(letters 4096)" true
    expect_match err "at most 4095 bytes"
    expect_status 1 env LD_PRELOAD="$LIBMTRACE" MTRACE_OPTIONS="output=$(letters 4064)" true
    expect_match err "at most 4063 bytes"
}

check "an endless pipe is read no further than it makes sense" endless_streams cat
check "nor is endless zstd" endless_streams zstd -1
check "nor is endless gzip" endless_streams gzip -1
check "a core whose headers give over 1 TiB is refused at once" core_that_claims_too_much
check "a core that is nearly all zeros opens" very_sparse_core
check "findings past 1,000 are only counted" many_findings
check "a trace is read up to where it stops being one" traces_that_turn_into_something_else
check "long traces come through a pipe whole" long_traces_are_read_whole
check "a chunk of over 1 MiB is damage" long_chunk
check "so is a line of mtrace's text of over 16 KiB" long_line_of_mtrace
check "a log's long lines pass unchanged, and UTF-16 has a limit" long_logs
check "suppressions may have 16 MiB" long_suppressions
check "an option's value has a limit" long_option_values
finish
