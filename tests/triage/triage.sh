#!/usr/bin/env bash
# heapward triage: one entry a bug, from any mix of inputs.
# shellcheck disable=SC2016 # single quotes hold scripts for another shell
# shellcheck source=tests/triage/worker.sh
. "$SOURCE_DIR/tests/triage/worker.sh"
# shellcheck source=tests/support/cores.sh
. "$SOURCE_DIR/tests/support/cores.sh"

# triage ARGUMENT...: leaves JSON in `out`.
triage() {
    expect_status 1 "$HEAPWARD" triage --format json "$@"
}

# expect_groups '[[KIND, INPUTS, COUNT]...]'
expect_groups() {
    expect_json out "[.groups[] | [.kind, (.inputs | length), .count]] == $1"
}

# core_of FILE OPTIONS TIMES STEP...
core_of() {
    make_core "$1" "MCHECK_OPTIONS=sample_rate=0:$2" "LD_PRELOAD=$LIBMCHECK" "$WORKER" "${@:3}"
}

killed_workers() {
    mkdir -p logs/json cores
    for i in 1 2 3; do
        work '' 1000 beyond die >logs/$i
        work log_format=json 1000 "$([ $i = 1 ] && echo beyond || echo twice)" die >logs/json/$i
    done
    triage logs
    expect_json out '[.groups[] | [.kind, (.inputs | length), (.processes | length)]] ==
        [["heap-buffer-overflow", 4, 4], ["double-free", 2, 2]] and .groups[1].count == 1024 and .complete'
    expect_json out ".groups[0] | .at_access and .stack[0].line == $(line_of BEYOND) and .count > 2000 and .first_seen < .last_seen"
    expect_json out ".groups[0].processes | all(.host == \"$(uname -n)\" and .program == \"$WORKER\")"
    mv out logs.json
    triage -j 1 logs
    cmp out logs.json
    core_of cores/1 '' 1 beyond && core_of cores/2 '' 1 beyond && core_of cores/3 '' 1 twice
    zstd -q --rm cores/1 && gzip cores/3
    triage cores
    expect_groups '[["heap-buffer-overflow", 2, 2], ["double-free", 1, 1]]'
    expect_same "$(jq '.groups[].fingerprint' out)" "$(jq '.groups[].fingerprint' logs.json)"
}

text_and_json_agree() {
    local format facts='[.groups[] | {fingerprint, kind, count, at_access, access, length, bytes, indirect,
        size: .block.size, state: .block.state, frames: [.stack, .block.allocated_at, .block.freed_at | length]}]'
    for format in text json; do
        work "log_format=$format:level=$1:detect_leaks=1:seed=1" 3 twice beyond stale wild leak >$format
        triage $format
        jq "$facts" out >$format.facts
    done
    diff text.facts json.facts
    expect_json out '[.groups[].kind] | contains(["double-free", "heap-buffer-overflow", "heap-use-after-free", "bad-free", "memory-leak"])'
}

levels_and_reports() {
    work level=fast 3 twice again >fast
    work level=full:asan_compat=1 2 twice >full
    expect_status 134 "$HEAPWARD" run --report json:report -- "$WORKER" 1 twice
    jq -c . report >compact
    "$HEAPWARD" symbolize <(work level=full 1 twice) >symbolized
    triage fast full report compact symbolized
    expect_groups '[["double-free", 5, 7], ["double-free", 1, 3]]'
    expect_json out ".groups[0] | (.fingerprints | index($(jq '.findings[0].fingerprint' report))) and .block.allocated_at[1].function == \"main\""
}

reports_without_the_program() {
    cp "$WORKER" copy
    expect_status 134 "$HEAPWARD" run --report json:report -- ./copy 1 twice
    WORKER=./copy work '' 1 twice >log
    mv copy moved
    triage report
    expect_same "$(jq '.groups[0].fingerprint' out)" "$(jq '.findings[0].fingerprint' report)"
    triage log report
    expect_json out '(.groups | length) == 1 and .groups[0].stack[0].function == "twice"'
    expect_equal "$(grep -c 'no symbols for .*/copy' err)" 1
    triage --exe moved log
    expect_json out '.groups[0].stack[0].function == "twice"'
}

crashes() {
    make_core plain "$WORKER" 1 null
    core_of checked '' 1 null
    core_of after_finding halt_on_error=0 1 twice null
    core_of aborted halt_on_error=0 1 twice abort
    core_of guarded level=guard:guard_align=1 1 beyond
    expect_status 139 "$HEAPWARD" run --crashes --report json:report -- "$WORKER" 1 null
    triage plain checked after_finding aborted guarded report
    expect_json out '[.groups[] | [.signal // .kind, .count]] | sort ==
        [["SIGABRT", 1], ["SIGSEGV", 4], ["double-free", 2], ["heap-buffer-overflow", 1]]'
    expect_json out ".groups[0] | .kind == \"crash\" and .stack[0].line == $(line_of NULL)"
    expect_same "$(jq '.groups[0].fingerprint' out)" "$(jq '.findings[0].fingerprint' report)"
}

one_event_counts_once() {
    core_of dumped log_path=log 1 twice
    cp log.* copied
    triage dumped log.* copied copied
    expect_groups '[["double-free", 3, 1]]'
    expect_json out '.groups[0].processes | length == 1'
    work '' 100 twice >whole
    sed '/seen 8 times/q' whole >older
    sed '1,/seen 8 times/d' whole >newer
    triage newer older
    expect_groups '[["double-free", 2, 100]]'
    triage newer
    expect_groups '[["double-free", 1, 100]]'
}

core_takes_its_logs_host() {
    core_of dumped halt_on_error=0:log_path=log 1 twice null
    triage dumped log.* -o page.html
    expect_json out "[.groups[].processes[].host] == [\"$(uname -n)\", \"$(uname -n)\"]"
    expect_no_match page.html __libc_start
}

# wrapped COMMAND...: the command rewrites a log.
wrapped() {
    { work '' 5 twice && work log_format=json 3 wild; } >plain
    triage plain
    jq '.groups[] | del(.inputs, .best_input)' out >wanted
    "$@" <plain >log
    triage - <log
    expect_groups '[["double-free", 1, 5], ["bad-free", 1, 3]]'
    jq '.groups[] | del(.inputs, .best_input)' out | diff wanted -
}

as_rsyslog() {
    awk '/^[={]/ { printf "%sJan  1 00:00:00 box app[1]: %s", (NR > 1 ? "\n" : ""), $0; next } { printf "#012%s", $0 }'
}

mixed_lines() {
    work level=full 1 twice >a && work level=full 1 wild >b
    triage a b
    jq '.groups[].fingerprint' out >wanted
    paste -d '\n' <(sed 's/^/Jan 01 10:00:01 box app[71]: /' a) <(sed 's/^/Jan 01 10:00:01 box app[72]: /' b) |
        sed '4,$s/10:00:01/10:00:02/' >log
    triage log
    jq '.groups[].fingerprint' out | diff wanted -
}

first_release() {
    cp "$SOURCE_DIR/tests/triage/first-release.txt" log
    touch -d '2026-02-03 04:05:06 UTC' log
    triage log
    expect_json out '[.groups[] | [.kind, .count]] | sort ==
        [["double-free", 7], ["heap-buffer-overflow", 7]]'
    expect_json out '.groups | all(.first_seen == "2026-02-03T04:05:06.000Z" and (.block.allocated_at | length) > 0)'
}

brief_reports() {
    MALLOC_CHECK_=5 LD_PRELOAD=$LIBMCHECK "$WORKER" 1 twice again 2>log
    triage log
    expect_json out '[.groups[].stack[0].function] | sort == ["again", "twice"]'
}

bad_inputs() {
    echo 'all is well' >quiet && : >empty
    expect_status 0 "$HEAPWARD" triage quiet empty
    expect_match out '^No bugs in 2 inputs\.$'
    printf 'a\0b' >binary && echo '{"schema": 1, "findings": [' >short && echo '{"schema": 1}' >other
    for input in binary short other missing "$WORKER" /dev/zero; do
        expect_status 2 "$HEAPWARD" triage "$input"
        expect_match err "$input"
    done
    mkdir folder
    expect_status 2 "$HEAPWARD" triage folder
    mkfifo folder/pipe && ln -s . folder/loop
    work '' 1 twice | sed '$d' >folder/log
    triage binary folder missing
    expect_json out '[.unreadable[].input] == ["binary", "missing"] and [.incomplete[].input] == ["folder/log"] and
        .inputs_read == 1 and (.complete | not) and .groups[0].inputs == ["folder/log"]'
    expect_status 2 "$HEAPWARD" triage folder -o folder/log
    expect_status 2 sh -c '"$0" triage folder >>folder/log' "$HEAPWARD"
    expect_status 1 sh -c '"$0" triage folder >folder/bugs' "$HEAPWARD"
}

text_and_page() {
    local name=$'<b>\033[31m'
    cp "$WORKER" "$name"
    WORKER=./$name work '' 4 twice wild wild >"$name.txt"
    expect_status 1 "$HEAPWARD" triage "$name.txt" -o page.html -n 1
    expect_match out '^Bug 1: bad-free, .*worker.c:[0-9]+ in wild$'
    expect_match out '^Seen 8 times'
    expect_no_match out $'^Bug 2|\033'
    expect_match out "^ +2 +1 +4 .* double-free, .*worker.c:$(line_of TWICE) in twice$"
    expect_match page.html "<h3>2\. double-free"
    expect_match page.html '&lt;b&gt;\\x1b'
    expect_no_match page.html $'<b>.x1b|\033'
    work '' 1 beyond >log
    expect_status 1 "$HEAPWARD" triage log -o page.html
    expect_match out '^1 byte was overwritten \(00\), found later'
    expect_match page.html '1 byte was overwritten, found later'
}

symbols_are_read_once() {
    need strace
    strace -o /dev/null true || skip "processes cannot be traced here"
    for i in 1 2 3 4; do work '' 1 twice >log$i; done
    expect_status 1 strace -f -e trace=openat -o one "$HEAPWARD" triage log1
    expect_status 1 strace -f -e trace=openat -o four "$HEAPWARD" triage log?
    expect_same "$(grep -F "\"$WORKER\"" one | sed 's/.*"\(.*\)".*/\1/')" "$(grep -F "\"$WORKER\"" four | sed 's/.*"\(.*\)".*/\1/')"
}

# The pipe holds the command up for longer than a meter waits to show itself.
progress() {
    need script
    work '' 1 twice >log
    mkfifo slow
    { sleep 0.6 && cat log; } >slow &
    TERM=xterm script -qc '"$HEAPWARD" triage -j 1 slow log' /dev/null >out
    expect_match out 'Reading: 50%'
    expect_match out '1 bug in 2 inputs'
}

check "killed workers' logs and cores give the same bugs" killed_workers
check "text and JSON logs tell the same at fast" text_and_json_agree fast
check "and at guard" text_and_json_agree guard
check "levels, reports and symbolized logs join, and other bugs stay apart" levels_and_reports
check "a report keeps its names when the program is gone" reports_without_the_program
check "crashes are grouped, unless a finding explains them" crashes
check "an event in several inputs counts once" one_event_counts_once
check "a core is from the host of its log, and a page omits start-up frames" core_takes_its_logs_host
check "lines from journald" wrapped sed 's/^/2026-01-01T10:00:00+0100 box app[7]: /'
check "from a test runner, in colour" wrapped sed $'s/.*/\033[32m12:\033[0m &\033[0m\r/'
check "from rsyslog" wrapped as_rsyslog
check "from Docker" wrapped jq -Rc '{log: (. + "\n"), stream: "stderr"}'
check "compressed" wrapped xz
check "in UTF-16" wrapped iconv -t UTF-16
check "two processes' lines, mixed" mixed_lines
check "a log of the first release" first_release
check "one-line reports" brief_reports
check "bad inputs are named and passed over" bad_inputs
check "text and page show a program's words as text" text_and_page
check "symbols are read once" symbols_are_read_once
check "a terminal shows progress" progress
finish
