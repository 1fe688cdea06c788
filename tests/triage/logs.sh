#!/usr/bin/env bash
# What the library's logs give to machines: their origin, repeats, JSON and syslog.
# shellcheck source=tests/triage/worker.sh
. "$SOURCE_DIR/tests/triage/worker.sh"

BUILD_ID=$(readelf -n "$WORKER" | sed -n 's/.*Build ID: //p')
ODD_NAME=$'a"b\\c\nd\033[31m:é\xff'

# expect_now TIME START: it is between that second and this one.
expect_now() {
    local second
    second=$(date -d "$1" +%s)
    ((second >= $2 && second <= $(date +%s))) || fail "$1 is not now"
}

origin_in_text() {
    local start=$EPOCHSECONDS
    TZ=Asia/Tokyo work '' 1 twice >log
    expect_match <(head -n 1 log) '^==[0-9]+==ERROR: libmcheck: double-free on address 0x[0-9a-f]+$'
    expect_match <(sed -n 2p log) '^The block is already free'
    expect_match <(tail -n 1 log) '^SUMMARY: libmcheck: double-free '
    expect_match log "^Report 1 at [-0-9]{10}T[:0-9]{8}\.[0-9]{3}Z on host \"$(uname -n)\", from $WORKER \(BuildId: $BUILD_ID\)$"
    expect_now "$(awk '/^Report/ { print $4 }' log)" "$start"
}

repeats() {
    work '' 1000 twice die >log
    expect_equal "$(sed -n 's/.* was seen \([0-9]*\) times by .*Z (report 1)$/\1/p' log | xargs)" "2 4 8 16 32 64 128 256 512"
    work '' 1000 twice >log
    expect_match <(tail -n 1 log) '^==[0-9]+==libmcheck: the double-free on address 0x[0-9a-f]+ was seen 1000 times in all$'
}

json() {
    local start=$EPOCHSECONDS
    work log_format=json:detect_leaks=1 5 twice leak >log
    jq -Rn '[inputs | fromjson]' log >records
    expect_json records '[.[] | select(.kind == "double-free") | [.type, .report, .count]] ==
        [["finding", 1, 1], ["repeat", 1, 2], ["repeat", 1, 4], ["repeat", 1, 5]]'
    expect_json records "all(.host == \"$(uname -n)\" and .program == \"$WORKER\" and .build_id == \"$BUILD_ID\" and .pid > 0)"
    expect_json records ".[0] | .at_access and .block.size == 40 and .block.state == \"free\" and .stack[0].build_id == \"$BUILD_ID\""
    expect_json records 'any(.kind == "memory-leak" and .bytes == 100 * .count and .count >= 4)'
    expect_now "$(jq -r '.[0].time' records)" "$start"
}

odd_names_in_json() {
    cp "$WORKER" "$ODD_NAME"
    WORKER=$PWD/$ODD_NAME work log_format=json 1 twice >log
    expect_equal "$(wc -l <log)" 1
    iconv -f UTF-8 -t UTF-8 log >/dev/null
    expect_no_match log $'\033'
    expect_json log '.program | endswith("/a\"b\\c\nd\u001b[31m:é\\xff")'
    "$HEAPWARD" symbolize log >out
    expect_json out '.stack[0].function == "twice"'
}

symbolize_json() {
    work log_format=json:level=full 2 twice | sed 's/^/web-1 | /' >log
    expect_status 0 "$HEAPWARD" symbolize log
    expect_same "$(tail -n +2 out)" "$(tail -n +2 log)"
    head -n 1 out | sed -n 's/^web-1 | //p' >record
    expect_json record ".stack[0].line == $(line_of TWICE) and .block.allocated_at[1].function == \"main\" and .host != null"
    "$HEAPWARD" symbolize out | cmp - out
}

# to_syslog TYPE OPTIONS PROGRAM ARGUMENT...: leaves the messages in `out`, and the ordinary log in `err`.
to_syslog() {
    unshare -rm mount -t tmpfs none /dev 2>/dev/null || skip "there are no private mount namespaces here"
    [ -e daemon ] || $CC "$SOURCE_DIR/tests/triage/syslog_daemon.c" -o daemon
    expect_status 0 timeout -s KILL 120 unshare -r ./daemon "$1" \
        env "MCHECK_OPTIONS=halt_on_error=0:sample_rate=0:$2" "LD_PRELOAD=$LIBMCHECK" "${@:3}"
}

syslog() {
    to_syslog "$1" log_to_syslog=1 "$WORKER" 1 twice wild
    expect_equal "$(grep -c '^<11>worker\[[0-9]*\]: ==[0-9]*==ERROR: ' out) $(grep -c '^--$' out)" "2 2"
    expect_same "$(sed '/^--$/d; s/^<11>worker[^ ]* //' out)" "$(<err)"
    to_syslog "$1" '' "$WORKER" 1 twice
    [ ! -s out ] || fail "syslog was not asked for"
}

syslog_keeps_secrets() {
    cp "$WORKER" "$ODD_NAME"
    to_syslog datagram log_to_syslog=1:log_format=json "./$ODD_NAME" 1 beyond
    expect_match out '^<11>a"b\\c_d__31m____\[[0-9]+\]: \{'
    sed -n '1s/^[^ ]* //p' out >record
    expect_json record '.message | startswith("1 byte was overwritten, found later")'
}

syslog_that_is_stuck() {
    local queue processes
    queue=$(</proc/sys/net/unix/max_dgram_qlen) && processes=$((queue / 8 + 1))
    # shellcheck disable=SC2016 # for the inner shell
    to_syslog datagram log_to_syslog=1 sh -c 'for i in $(seq "$1"); do "$0" 256 twice; done' "$WORKER" $processes
    expect_equal "$(grep -c 'in all$' err)" $processes
    (($(grep -c '^--$' out) < processes * 10)) || fail "the queue did not fill"
}

check "a report says when, where and from which build" origin_in_text
check "repeats are logged as their count doubles" repeats
check "log_format=json is one object a line" json
check "a program's name stays text in JSON" odd_names_in_json
check "symbolize adds names to a JSON log" symbolize_json
check "syslog gets each report as one datagram" syslog datagram
check "or over a stream" syslog stream
check "syslog gets a plain tag, and no bytes of the heap" syslog_keeps_secrets
check "a full syslog queue holds nothing up" syslog_that_is_stuck
finish
