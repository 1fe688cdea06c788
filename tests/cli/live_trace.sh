#!/usr/bin/env bash
# Traces that are still being recorded, stretches of time, and traces that come packed or through a pipe.
# shellcheck source=tests/support/traces.sh
. "$SOURCE_DIR/tests/support/traces.sh"

PACED=$BUILD_DIR/tests/trace/paced

# blocks RANKING SITE: a jq expression for how many that row has, or 0.
blocks() {
    echo "([$(site_in "$1" "$2").blocks] | add // 0)"
}

# soon CONDITION: the profile of `trace` comes to meet it.
soon() {
    for _ in $(seq 300); do
        if summarise trace 2>/dev/null && [ "$(jq "$1" profile.json)" = true ]; then return; fi
        sleep 0.2
    done
    expect_profile "$1"
}

# Each step is copied before the next, so each kind of call gets to open a piece of a chunk.
reads_a_running_trace() {
    mkfifo steps
    "$HEAPWARD" trace -o trace -- "$PACED" "$@" <steps >/dev/null &
    exec 3>steps
    printf e >&3
    soon "$(blocks unfreed early) == 1000"
    expect_profile '(.complete | not) and (.problems | length == 1 and (.[0] | test("still being recorded")))'
    printf l >&3
    soon "$(blocks unfreed late) == 1000"
    printf E >&3
    soon "$(blocks unfreed early) == 0"
    printf e >&3
    soon "$(blocks allocations early) == 2000"
    printf LE >&3
    exec 3>&-
    wait $!
    summarise trace
    expect_profile ".complete and .stray_frees == 0 and .frees == 3000 and $(blocks allocations late) == 1000 and
        .allocations - .unfreed.blocks == 3000"
    need zstd
    zstd -qd <trace >raw
    mv profile.json packed.json
    summarise raw
    cmp profile.json packed.json
}

# Two threads pass blocks to each other without a pause, and never hold more than a few.
stops_where_all_threads_are_known() {
    mkfifo steps
    "$HEAPWARD" trace -o trace -- "$PACED" <steps >/dev/null &
    exec 3>steps
    printf x >&3
    for _ in 1 2 3; do
        soon ".allocations > $(jq .allocations profile.json 2>/dev/null || echo 0) + 1000"
        expect_profile '.stray_frees < 10 and .peak_blocks < 20'
    done
    exec 3>&-
    wait $!
}

killed_collector_leaves_a_cut_trace() {
    mkfifo steps
    TMPDIR=$PWD "$HEAPWARD" trace -o trace -- "$PACED" <steps >/dev/null &
    exec 3>steps
    printf e >&3
    soon '.allocations == 1000'
    kill -KILL $!
    expect_status 137 wait $!
    summarise trace
    expect_profile '.allocations == 1000 and .problems == ["The trace is cut short: its end is missing."]'
}

# The first process made its last call before the second began, and still holds its blocks.
waiting_process_counts_to_the_end() {
    mkfifo first second answers
    # shellcheck disable=SC2016
    "$HEAPWARD" trace -o trace -- bash -c '"$0" <first >answers & "$0" <second >/dev/null; wait' "$PACED" &
    exec 3>first 4>second 5<answers
    printf e >&3
    read -r <&5
    printf l >&4
    soon "$(blocks unfreed early) == 1000 and $(blocks unfreed late) == 1000"
    summarise trace --process paced
    expect_profile '.peak_bytes == 400000'
    exec 3>&- 4>&-
    wait $!
}

# The same when the first is killed in the end.  It was seen alive once the second's calls are in the trace.
killed_process_counts_until_it_dies() {
    mkfifo first second answers
    # shellcheck disable=SC2016
    "$HEAPWARD" trace -o trace -- bash -c '"$0" <first >answers & "$0" <second >/dev/null; kill -KILL $!; wait' "$PACED" &
    exec 3>first 4>second 5<answers
    printf e >&3
    read -r <&5
    printf l >&4
    soon "$(blocks unfreed late) == 1000"
    exec 4>&-
    wait $!
    summarise trace --process paced
    expect_profile '.complete and .peak_bytes == 400000'
}

# seconds JQ-NANOSECONDS
seconds() {
    jq "($1) / 1e9" whole.json
}

# The peak is where `late` ends, and each pause is at least 0.1 s.
selects_a_stretch_of_time() {
    printf e.l.EL | "$HEAPWARD" trace -o trace -- "$PACED" threads >/dev/null
    "$HEAPWARD" profile trace --format json >whole.json
    local after_late end
    after_late=$(seconds '.peak_time + 5e7')
    end=$(seconds .duration)
    expect_json whole.json '.window == null'

    summarise trace --to "$after_late"
    expect_profile ".complete and .frees == 0 and $(blocks unfreed early) == 1000 and $(blocks unfreed late) == 1000"
    summarise trace --from "$after_late"
    expect_profile '.allocations == 0 and .frees == 2000 and .stray_frees == 0 and .peak_bytes == 0 and
        .window.older_freed == {blocks: 2000, bytes: 400000} and .window.to == null'
    mv profile.json forwards.json
    summarise trace --from "$(jq -n "($after_late - $end) / 60")m"
    expect_profile "(.window.from - $(jq .window.from forwards.json) | fabs) < 1000 and .frees == 2000"
    summarise trace --from 1d
    expect_profile '.events == 0 and .frees == 0'
}

shows_what_grew() {
    printf e.l | "$HEAPWARD" trace -o trace -- "$PACED" "$@" >/dev/null
    "$HEAPWARD" profile trace --format json >whole.json
    # The timeline is level through the pause.
    local pause
    pause=$(seconds '.timeline | (.bytes | map(. >= 100000) | index(true)) * .step + 5e7')
    summarise trace --from "$pause"
    expect_profile ".unfreed == {blocks: 1000, bytes: 300000} and .peak_bytes == 300000 and .threads == 1 and
        .peak_time == $(jq .peak_time whole.json) and [.by.unfreed[].key] == [\"late\"]"
    expect_status 0 "$HEAPWARD" profile trace --from "$pause"
    expect_match out '^Only blocks allocated from .* to the end count'
    "$HEAPWARD" profile trace --to "$pause" --format mtrace >text
    expect_equal "$(grep -c ' 0x64$' text) $(grep -c ' 0x12c$' text)" '1000 0'
}

refuses_bad_times() {
    local time
    record "$KNOWN" leak 1
    for time in '' soon 1y nan inf 1e30 0x10; do
        expect_status 2 "$HEAPWARD" profile trace --from "$time"
        expect_match err 'takes a time'
    done
    expect_status 2 "$HEAPWARD" profile trace --from 2 --to 1
    expect_match err 'is later than'
    printf '= Start\n+ 0x10 0x20\n' >text
    expect_status 2 "$HEAPWARD" profile text --to 1
    expect_match err 'has no times'
}

# packed COMMAND...
packed() {
    need "$1"
    "$HEAPWARD" trace -o before -- "$KNOWN" leak 10
    "$HEAPWARD" trace -o after -- "$KNOWN" leak 30
    "$@" <before >before.packed
    expect_status 0 "$HEAPWARD" diff before.packed <("$@" <after) --format json
    expect_json out '.complete and .rows[0].key == "leak" and .rows[0].blocks == 20'
    mkfifo pipe
    "$@" <after >pipe &
    expect_status 0 "$HEAPWARD" html pipe -o -
    expect_match out 'class="timeline"'
    expect_status 0 "$HEAPWARD" html - -o - < <(cat before.packed)
    expect_match out 'class="timeline"'
}

piped_cores_are_still_heaps() {
    local sample=$SOURCE_DIR/tests/samples/heap-1.core.xz
    expect_status 0 "$HEAPWARD" diff "$sample" <(cat "$sample") --format json
    expect_json out '.rows == []'
    expect_status 0 "$HEAPWARD" html <(cat "$sample") -o -
    expect_match out heap-buffer-overflow
    expect_status 2 "$HEAPWARD" html <(yes) -o -
}

check "a running trace has every call so far" reads_a_running_trace
check "also from threads that come and go" reads_a_running_trace threads
check "it is read as far as all its threads are known" stops_where_all_threads_are_known
check "a killed collector leaves what it had, as a cut trace" killed_collector_leaves_a_cut_trace
check "a process that waits counts to the end of a running trace" waiting_process_counts_to_the_end
check "a process that is killed counts until then" killed_process_counts_until_it_dies
check "--from and --to select a stretch of time" selects_a_stretch_of_time
check "--from shows what grew" shows_what_grew threads
check "also in a program with one thread" shows_what_grew
check "wrong times are refused" refuses_bad_times
for tool in cat zstd gzip xz lz4; do
    check "diff and html read traces through $tool" packed $tool
done
check "diff and html still read piped cores" piped_cores_are_still_heaps
finish
