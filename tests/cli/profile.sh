#!/usr/bin/env bash
# `heapward profile` and `heapward replay`: their formats, stored traces, and damaged ones.
# shellcheck source=tests/support/traces.sh
. "$SOURCE_DIR/tests/support/traces.sh"

EXCHANGE=$SCRATCH/exchange.trace
"$HEAPWARD" trace -o "$EXCHANGE" -- "$KNOWN" exchange

text_has_every_section() {
    expect_status 0 "$HEAPWARD" profile "$EXCHANGE"
    for heading in 'Live bytes over time' 'Held at the peak' 'Never freed' 'Most allocations' Sizes; do
        expect_match out "^$heading"
    done
    expect_match out '4,000  fill$'
    expect_status 0 "$HEAPWARD" profile "$EXCHANGE" --by unfreed --limit 1 --wrapper leak
    expect_match out ' 28  exchange$'
    expect_no_match out 'Held at the peak'
}

short_lived_and_sizes() {
    record "$KNOWN" churn 1000
    expect_profile '.short_lived == {blocks: 1000, bytes: 100000} and .by["short-lived"][0].key == "churn" and
        .sizes == [{blocks: 1000, bytes: 100000, up_to: 128}]'
    summarise "$EXCHANGE"
    expect_profile '.short_lived.blocks == 0 and (.timeline.bytes | max) == .peak_bytes and
        .timeline.bytes[.peak_time / .timeline.step | floor] == .peak_bytes'
}

folded_and_pprof() {
    "$HEAPWARD" profile "$EXCHANGE" --format folded >peak
    expect_match peak ';exchange;fill 400000$'
    "$HEAPWARD" profile "$EXCHANGE" --format folded --by allocations >counts
    expect_match counts ';exchange;fill 80000$'
    "$HEAPWARD" profile "$EXCHANGE" --format pprof >message.gz
    gzip -d message.gz
    expect_match message peak_space
    expect_match message exchange
}

mtrace_text_round_trip() {
    "$HEAPWARD" trace -o trace -- "$KNOWN" scramble
    "$HEAPWARD" profile trace --format mtrace >text
    local totals='[.complete, .allocations, .frees, .peak_bytes, .unfreed]'
    summarise trace
    "$HEAPWARD" profile text --format json >again.json
    expect_same "$(jq -c "$totals" again.json)" "$(jq -c "$totals" profile.json)"
    need mtrace
    "$HEAPWARD" profile "$EXCHANGE" --format mtrace >text
    expect_status 1 mtrace "$KNOWN" text
    expect_equal "$(grep -c "0x14d  at .*known.c:$(leak_line)" out)" 28
    expect_no_match out 'never alloc|duplicate'
}

glibcs_own_text() {
    printf '%s\n' '= Start' '@ ./gone:(make+1a)[0x1189] + 0x5000 0x10' '@ [0x7f00] + 0x6000 0' '+ (nil) 0xffff' \
        '@ ./gone:[0x1200] < 0x5000' '@ ./gone:(grow+2)[0x1200] > 0x7000 0x20' '- 0x6000' '= End' >text
    summarise text
    expect_profile '.complete and .allocations == 3 and .failures == 1 and .rows[0].key == "grow" and
        .unfreed == {blocks: 1, bytes: 32}'
    printf 'nonsense\n- 0x70' >>text
    summarise text
    expect_profile '(.problems | length) == 2 and .unfreed.bytes == 32'
}

version_1_still_opens() {
    summarise "$SOURCE_DIR/tests/trace/version1.trace"
    expect_profile '.complete and [.processes[].allocations] == [60, 11, 3, 2, 2, 3, 4] and .calls.pvalloc == 1 and
        .peak_bytes == 4077 and .unfreed == {blocks: 67, bytes: 6762} and .threads == 9 and
        (.rows[0].stack[0].build_id | length) == 40'
}

pipes_and_other_compression() {
    record_raw "" "$KNOWN" churn 1000
    gzip trace
    summarise trace.gz
    expect_profile '.complete and .allocations == 1000'
    summarise - < <(cat "$EXCHANGE")
    expect_profile '.complete and .allocations == 80032'
    summarise <(head -c -20 "$EXCHANGE")
    expect_profile '.complete | not'
}

cut_and_damaged() {
    "$@" "$KNOWN" scramble
    local size
    size=$(stat -c %s trace)
    head -c $((size / 2)) trace >half
    summarise half
    expect_profile '(.complete | not) and .allocations > 1000 and .allocations < 80004 and
        .by.allocations[0].key == "scramble"'
    expect_status 0 "$HEAPWARD" profile half
    expect_match out '^Incomplete: '
    head -c 300000 /dev/zero | tr '\0' '\077' | head -c $((size / 5)) |
        dd of=trace bs=64K seek=$((size / 3)) oflag=seek_bytes conv=notrunc status=none
    summarise trace
    expect_profile '(.complete | not) and .allocations > 1000 and .allocations < 80004'
}

wrong_calls() {
    echo hello >text
    expect_status 2 "$HEAPWARD" profile text
    expect_match err 'is not a trace'
    expect_status 2 "$HEAPWARD" profile missing
    expect_status 2 "$HEAPWARD" profile .
    expect_status 2 "$HEAPWARD" profile "$EXCHANGE" --by colour
    expect_status 2 "$HEAPWARD" profile "$EXCHANGE" --format xml
    expect_match err "unknown format 'xml'; use text, json, folded, pprof or mtrace"
    for command in profile "html -o page" "diff $EXCHANGE"; do
        # shellcheck disable=SC2086 # a command and its other words
        expect_status 2 "$HEAPWARD" $command "$EXCHANGE" --exe absent
        expect_match err 'cannot open absent'
    done
    expect_status 2 "$HEAPWARD" profile "$EXCHANGE" --sysroot absent
    expect_match err 'not a folder'
    { printf '\x89HWTRACE\x02' && head -c 100 /dev/zero; } >later
    expect_status 2 "$HEAPWARD" profile later
    expect_match err 'version 2; read it with a later heapward'
    expect_status 2 "$HEAPWARD" replay "$EXCHANGE" --allocator libm.so.6
    expect_match err 'has no malloc'
    expect_status 2 "$HEAPWARD" replay "$EXCHANGE" --allocator ./missing.so
    expect_status 2 "$HEAPWARD" replay "$EXCHANGE" --runs 0
}

# With libmtrace as the allocator, the replay's own calls can be counted.  It adds a few for its threads.
replay_makes_the_same_calls() {
    record "$KNOWN" "$@"
    MTRACE_OPTIONS=output=again "$HEAPWARD" replay trace --runs 1 --format json --allocator "$LIBMTRACE" >replay.json
    expect_json replay.json ".complete and .threads == $(jq .threads profile.json) and
        [.rows[].failure] == [null, null]"
    [ "$(jq -r '.rows[1].library' replay.json)" -ef "$LIBMTRACE" ] || fail "malloc came from another library"
    mv profile.json first.json
    summarise again.*
    expect_profile "$(cat first.json) as \$first | .threads == \$first.threads and .stray_frees == 0 and
        .calls.malloc == \$first.calls.malloc and .calls.realloc == \$first.calls.realloc"
}

replay_touches_memory() {
    record "$KNOWN" leak 100000
    "$HEAPWARD" replay trace --format json >replay.json
    expect_json replay.json '.calls == 100000 and (.rows[0].peak_rss / .peak_bytes | . > 0.95 and . < 1.2)'
    expect_status 0 "$HEAPWARD" replay trace --runs 1
    expect_match out '^glibc +[0-9.]+ ms +1\.00 '
}

replay_reports_a_crash() {
    echo 'void *malloc(unsigned long size) { __builtin_trap(); }' | $CC -shared -fPIC -xc - -o crash.so
    expect_status 0 "$HEAPWARD" replay "$EXCHANGE" --runs 1 --allocator crash.so glibc
    expect_match out '^crash.so +ended by signal'
}

check "the text has every section" text_has_every_section
check "short-lived blocks, sizes and the timeline" short_lived_and_sizes
check "folded stacks and pprof" folded_and_pprof
check "mtrace's text reads back, here and in glibc's script" mtrace_text_round_trip
check "glibc's own text is read" glibcs_own_text
check "a trace of version 1 opens" version_1_still_opens
check "pipes, and traces that others compressed" pipes_and_other_compression
check "a cut or damaged trace gives what it can" cut_and_damaged record
check "so does a raw one" cut_and_damaged record_raw ""
check "wrong calls are explained" wrong_calls
check "replay: frees across threads" replay_makes_the_same_calls exchange
check "replay: reallocs across threads" replay_makes_the_same_calls scramble
check "replay: one thread after another" replay_makes_the_same_calls brief-threads 50
check "replay touches the memory, and leaves out its own" replay_touches_memory
check "replay reports an allocator that crashes" replay_reports_a_crash
finish
