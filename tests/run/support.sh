# shellcheck shell=bash
# Sourced, after tap.sh, by the tests of `heapward run`.
export SUBJECT_SOURCE=$SOURCE_DIR/tests/run/subject.c
export SUBJECT=$SCRATCH/subject
unset GITHUB_WORKSPACE CI_PROJECT_DIR

# compile OUTPUT SOURCE [FLAG...]
compile() {
    # shellcheck disable=SC2086 # CC may hold flags
    $CC -D_GNU_SOURCE -g -O0 -w -o "$@"
}

# line_of MARK [FILE]
line_of() {
    grep -n "line: $1 " "${2:-$SUBJECT_SOURCE}" | cut -d: -f1 | grep . || fail "no line is marked $1"
}

# run_json STATUS ARGUMENT...: leaves the report in the file `report`.
run_json() {
    local status=$1
    shift
    expect_status "$status" "$HEAPWARD" run --report json:report "$@"
}

# await COMMAND...: until it succeeds.
await() {
    for _ in $(seq 1200); do
        if "$@" 2>/dev/null; then return; fi
        sleep 0.05
    done
    fail "gave up waiting for: $*"
}

compile "$SUBJECT" "$SUBJECT_SOURCE"

# Builds the program $ENDINGS, and makes its source the one that line_of reads.
use_endings() {
    export ENDINGS=$SCRATCH/endings
    SUBJECT_SOURCE=$SOURCE_DIR/tests/run/endings.c
    compile "$ENDINGS" "$SUBJECT_SOURCE" -pthread -Wl,-z,now
}
