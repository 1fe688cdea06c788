# shellcheck shell=bash
# Sourced by every test script.  A script defines functions, names each in a `check`, and ends with
# `finish`.  A check runs under `set -e` in a fresh scratch folder; its output shows only if it fails.
set -u

: "${SOURCE_DIR:?run this through make check}" "${BUILD_DIR:?run this through make check}"
export HEAPWARD=$BUILD_DIR/bin/heapward
export LIBMCHECK=$BUILD_DIR/lib/heapward/libmcheck.so
export LIBMTRACE=$BUILD_DIR/lib/heapward/libmtrace.so
export LC_ALL=C.UTF-8
unset MCHECK_OPTIONS MTRACE_OPTIONS MALLOC_CHECK_ MALLOC_PERTURB_ GLIBC_TUNABLES NO_COLOR
ulimit -S -c 0

# Shared by the checks of one script, and removed at its end.
SCRATCH=$(mktemp -d)
trap 'rm -rf "$SCRATCH"' EXIT
checks=0
readonly SKIPPED=77

# check DESCRIPTION COMMAND [ARGUMENT...]
check() {
    local description=$1 folder status
    shift
    checks=$((checks + 1))
    # A file of patterns for "SCRIPT: DESCRIPTION", for what an emulator cannot do.
    if [ -n "${SKIPPED_CHECKS:-}" ] && grep -qEf "$SKIPPED_CHECKS" <<<"${0##*/}: $description"; then
        echo "ok $checks - $description # SKIP listed in ${SKIPPED_CHECKS##*/}"
        return
    fi
    folder=$SCRATCH/$checks
    mkdir "$folder"
    (
        set -e
        cd "$folder"
        "$@"
    ) >"$folder.log" 2>&1 </dev/null
    status=$?
    case $status in
    0) echo "ok $checks - $description" ;;
    "$SKIPPED") echo "ok $checks - $description # SKIP $(tail -n 1 "$folder.log")" ;;
    *)
        echo "not ok $checks - $description"
        tail -n 60 "$folder.log" | sed 's/^/# /'
        ;;
    esac
}

finish() {
    echo "1..$checks"
}

# skip REASON: for what this machine cannot do.
skip() {
    echo "$1"
    exit "$SKIPPED"
}

fail() {
    echo "$*"
    exit 1
}

# expect_status STATUS COMMAND...: leaves the command's output in the files `out` and `err`.
expect_status() {
    local wanted=$1 status=0
    shift
    "$@" >out 2>err || status=$?
    [ "$status" = "$wanted" ] || fail "status $status, not $wanted, from: $*"$'\n'"$(tail -n 30 out err)"
}

# expect_match FILE EXTENDED-REGEX
expect_match() {
    grep -aEq -- "$2" "$1" || fail "no match for /$2/ in $1:"$'\n'"$(head -n 50 "$1")"
}

expect_no_match() {
    ! grep -aE -- "$2" "$1" || fail "$1 should not match /$2/"
}

# expect_equal ACTUAL WANTED
expect_equal() {
    [ "$1" = "$2" ] || fail "got '$1', wanted '$2'"
}

# expect_json FILE JQ-CONDITION
expect_json() {
    [ "$(jq "$2" "$1")" = true ] || fail "not true of $1: $2"$'\n'"$(head -c 3000 "$1")"
}
