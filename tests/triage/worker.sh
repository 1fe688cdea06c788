# shellcheck shell=bash
# Builds worker.c, for the tests of logs and of triage.
# shellcheck source=tests/support/tap.sh
. "$SOURCE_DIR/tests/support/tap.sh"

WORKER=$SCRATCH/worker
$CC -g -O0 -w -fno-builtin -Wl,--build-id "$SOURCE_DIR/tests/triage/worker.c" -o "$WORKER" || fail "cannot build the worker"

# work OPTIONS TIMES STEP...: goes on after findings, and writes its log to standard output.
work() {
    local options=$1
    shift
    { MCHECK_OPTIONS=halt_on_error=0:sample_rate=0:$options LD_PRELOAD=$LIBMCHECK "$WORKER" "$@" 2>&1 || true; } 2>/dev/null
}

line_of() {
    grep -n "/\* $1 \*/" "$SOURCE_DIR/tests/triage/worker.c" | cut -d: -f1
}
