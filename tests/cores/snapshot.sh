#!/bin/bash
# snapshot, --pid, and the core of a crash without the kernel's help.
# shellcheck source=tests/cores/subject.sh
. "$SOURCE_DIR/tests/cores/subject.sh"

CATCH_CORE=$BUILD_DIR/tests/support/catch_core

expect_running() {
    [ -d "/proc/$pid" ] || fail "the process died"
    cat "/proc/$pid"/task/*/status >threads
    expect_no_match threads '^(State:.[tT]|TracerPid:.[1-9])'
}

is_in_state() {
    grep -q "^State:.$1" "/proc/$pid/status"
}

odd_pages() {
    start_subject rest
    eventually is_in_state S
    local before
    before=$(grep RssAnon "/proc/$pid/status")
    expect_status 0 "$HEAPWARD" snapshot "$pid" -o core
    expect_running
    expect_equal "$(grep RssAnon "/proc/$pid/status")" "$before"
    expect_equal "$(stat -c %a core)" 600
    [ "$(du -k core | cut -f 1)" -lt 8000 ] || fail "the core is not sparse"

    for pair in beyond:6265796f6e640000 protected:68696464656e0000 sparse:7370617273650000; do
        ask explain core "$(fact "${pair%:*}")"
        expect_json out ".complete and .contents[0].hex == \"${pair#*:}\""
    done
    ask explain core "$(fact excluded)"
    expect_json out '.where == "mapping" and .contents[0].hex == null'
}

opens_in_gdb() {
    need gdb
    start_subject rest
    expect_status 0 "$HEAPWARD" snapshot "$pid" -o core
    gdb -nx -batch -ex bt -ex 'print users->name' "$SUBJECT" core >gdb.out 2>&1
    expect_match gdb.out ' main \('
    expect_match gdb.out 'Grace Hopper'
}

live_process() {
    start_subject "$1"
    [ "$1" != headless ] || eventually is_in_state Z
    for _ in 1 2 3 4 5; do
        ask explain --pid "$pid" "$(fact user)"
        expect_json out '.block.state == "live"'
    done
    ask explain --pid "$pid" "$(fact table)"
    expect_json out '.symbol.name == "table"'
    kill -0 "$pid"
}

deleted_program() {
    cp "$SUBJECT" app
    SUBJECT=./app start_subject rest
    rm app
    ask explain --pid "$pid" "$(fact code)"
    expect_json out '.frame.function == "add_user" and .warnings == []'
}

stays_stopped() {
    start_subject rest
    kill -STOP "$pid"
    eventually is_in_state T
    expect_status 0 "$HEAPWARD" snapshot "$pid" -o core
    eventually is_in_state T
    kill -CONT "$pid"
    eventually is_in_state S
}

# The subject exits if a signal of its own goes astray.  The delays spread over a snapshot's life.
interrupted() {
    start_subject signals
    for delay in $(seq -w 1 30); do
        timeout --foreground -s KILL "0.0$delay" "$HEAPWARD" snapshot "$pid" -o core 2>/dev/null || true
        expect_status 0 "$HEAPWARD" snapshot "$pid" -o core
    done
    expect_running
    ! is_in_state Z || fail "a signal was lost"
}

destinations() {
    start_subject rest
    set -o pipefail
    "$HEAPWARD" snapshot "$pid" -o - | gzip -1 >core.gz
    ask explain core.gz "$(fact user)"
    expect_json out '.complete and .block != null'

    echo precious >core
    (ulimit -f 64 && expect_status 2 "$HEAPWARD" snapshot "$pid" -o core)
    expect_match err "File too large"
    expect_equal "$(cat core)" precious
    expect_running
    ln -s core link
    expect_status 0 "$HEAPWARD" snapshot "$pid" -o link
    [ -L link ] || fail "the link was replaced"
    ask dump core
    expect_equal "$(echo core*)" "core core.gz"

    expect_status 2 "$HEAPWARD" snapshot "$pid" -o absent/core
    expect_match err "cannot write absent/core"
    expect_status 2 "$HEAPWARD" snapshot "$pid"
    expect_match err "expected -o FILE"
}

refusals() {
    expect_status 2 "$HEAPWARD" snapshot 2147483647 -o core
    expect_match err "no process 2147483647"
    mkfifo ready
    "$CATCH_CORE" unused "$SUBJECT" rest >ready &
    pid=$(head -n 1 ready | jq .pid)
    trap 'kill -KILL "$pid"' EXIT
    expect_status 2 "$HEAPWARD" snapshot "$pid" -o core
    expect_match err "being traced by process $!"
    [ ! -e core ]
}

crash_in_a_grandchild() {
    # shellcheck disable=SC2016 # for the inner shell
    expect_status 7 "$CATCH_CORE" core sh -c '"$0" fault; exit 7' "$SUBJECT"
    expect_status 0 "$HEAPWARD" dump core
    expect_match out 'SIGSEGV.*0x18'
    expect_match out '#0 .* in fault .*subject.c'
}

no_crash_no_core() {
    expect_status 143 "$CATCH_CORE" core bash -c 'trap "echo caught" SEGV; trap "" QUIT; kill -SEGV $$; kill -QUIT $$; kill $$'
    expect_match out caught
    [ ! -e core ]
}

check "guard, protected, excluded and untouched pages" odd_pages
check "gdb opens a snapshot" opens_in_gdb
check "--pid reads a process whose main thread has exited" live_process headless
check "--pid reads a process whose threads come and go" live_process churn-threads
check "--pid finds a program that was deleted" deleted_program
check "a stopped process stays stopped" stays_stopped
check "a killed snapshot lets the process go, with its signals" interrupted
check "a core goes to a pipe or a link, and a failed one replaces nothing" destinations
check "a missing or traced process is refused" refusals
check "a crash under a command gives a core with its signal and thread" crash_in_a_grandchild
check "handled and harmless signals give no core" no_crash_no_core
finish
