# shellcheck shell=bash
# Sourced by the tests that use subject.c.
# shellcheck source=tests/support/tap.sh
. "$SOURCE_DIR/tests/support/tap.sh"
# shellcheck source=tests/support/cores.sh
. "$SOURCE_DIR/tests/support/cores.sh"

SUBJECT=$BUILD_DIR/tests/cores/subject

# start_subject MODE [NAME=VALUE...]: sets `pid`, and writes `facts`.  The process ends with the check.
start_subject() {
    mkfifo ready
    env "${@:2}" "$SUBJECT" "$1" >ready &
    pid=$!
    trap 'kill -KILL "$pid" 2>/dev/null || true' EXIT
    head -n 1 ready >facts
    [ -s facts ] || fail "the subject did not start"
}

# fact KEY [OFFSET]: an address that the subject printed.
fact() {
    printf '0x%x\n' $(($(jq -r ".$1" facts) + ${2:-0}))
}

# ask COMMAND ARGUMENT...: leaves the JSON in `out`.
ask() {
    expect_status 0 "$HEAPWARD" "$@" --format json
}

# eventually COMMAND...
eventually() {
    for _ in $(seq 600); do
        ! "$@" || return 0
        sleep 0.1
    done
    fail "never true: $*"
}
