# shellcheck shell=bash
# Sourced by every test script.  A script defines functions, names each in a `check`, and ends with
# `finish`.  A check runs under `set -e` in a fresh scratch folder; its output shows only if it fails.
set -u
shopt -s inherit_errexit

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
# A file, so that a failure counts even inside a pipeline, a condition or $(...), where a status is lost.
failure_mark=$SCRATCH/setup.failed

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
    local failure_mark=$folder.failed skip_mark=$folder.skipped
    mkdir "$folder"
    (
        set -e
        cd "$folder"
        "$@"
    ) >"$folder.log" 2>&1 </dev/null
    status=$?
    if [[ -e $failure_mark || ($status != 0 && ! -e $skip_mark) ]]; then
        echo "not ok $checks - $description"
        tail -n 60 "$folder.log" | sed 's/^/# /'
    elif [ -e "$skip_mark" ]; then
        echo "ok $checks - $description # SKIP $(tail -n 1 "$skip_mark")"
    else
        echo "ok $checks - $description"
    fi
}

finish() {
    [ $checks -gt 0 ] || check "the script has checks" false
    [ ! -e "$failure_mark" ] || check "the script's setup" fail "$(<"$failure_mark")"
    echo "1..$checks"
}

fail() {
    echo "$*" >&2
    echo "$*" >>"$failure_mark"
    exit 1
}

command_not_found_handle() {
    fail "$1: command not found"
}

# skip REASON: for what this kernel, processor or user cannot do.  Find that out without asking the product,
# or the check will skip itself just when the product is broken.
skip() {
    echo "$1" >"$skip_mark"
    exit 1
}

# lacks REASON: for what a package would provide.  CI installs them all, so there it is a failure.
lacks() {
    [ -z "${CI:-}" ] || fail "$1; add its package to scripts/packages"
    skip "$1"
}

# need PROGRAM...
need() {
    local program
    for program; do
        command -v "$program" >/dev/null || lacks "$program is not installed"
    done
}

# excuse_without_ptrace MESSAGE: after a refusal to attach, which is a failure if the machine allows it.
excuse_without_ptrace() {
    $CC -xc - -o may-attach <<<'#include <sys/ptrace.h>
        #include <sys/wait.h>
        #include <unistd.h>
        int main(void) { int status; return fork() ? wait(&status) < 0 || status : ptrace(PTRACE_SEIZE, getppid(), 0, 0) != 0; }'
    ./may-attach || skip "processes cannot be traced here"
    fail "$1"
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
    [ -n "$2" ] || fail "an empty pattern matches anything"
    grep -aEq -- "$2" "$1" || fail "no match for /$2/ in $1:"$'\n'"$(head -n 50 "$1")"
}

expect_no_match() {
    local status=0
    grep -aE -- "$2" "$1" || status=$?
    [ $status != 0 ] || fail "$1 should not match /$2/"
    [ $status = 1 ] || fail "cannot search $1 for /$2/"
}

# expect_equal ACTUAL WANTED
expect_equal() {
    [ "$1" = "$2" ] || fail "got '$1', wanted '$2'"
}

# expect_same FIRST SECOND: for two texts that are both computed, and would agree if both went missing.
expect_same() {
    [ -n "$1" ] || fail "got nothing, wanted '$2'"
    expect_equal "$1" "$2"
}

# expect_json FILE JQ-CONDITION
expect_json() {
    local answer
    if ! answer=$(jq "$2" "$1") || [ "$answer" != true ]; then
        fail "not true of $1: $2"$'\n'"$(head -c 3000 "$1")"
    fi
}
