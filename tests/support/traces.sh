# shellcheck shell=bash
# Shared by the tests of traces.
# shellcheck source=tests/support/tap.sh
. "$SOURCE_DIR/tests/support/tap.sh"

export KNOWN=$BUILD_DIR/tests/trace/known
unset MALLOC_TRACE

# summarise TRACE [FLAG...]: leaves the profile in `profile.json`.
summarise() {
    "$HEAPWARD" profile --format json "$@" >profile.json
}

# record COMMAND...: leaves the trace in `trace`, and its profile in `profile.json`.
record() {
    "$HEAPWARD" trace -o trace -- "$@"
    summarise trace
}

# record_raw OPTIONS COMMAND...: the same with the library alone, for a command of one process.
record_raw() {
    local options=$1
    shift
    LD_PRELOAD=$LIBMTRACE MTRACE_OPTIONS=output=raw:$options "$@"
    mv raw.*.0 trace
    summarise trace
}

expect_profile() {
    expect_json profile.json "$1"
}

# site_in RANKING KEY: a jq expression for that row.
site_in() {
    echo "(.by[\"$1\"][] | select(.key == \"$2\"))"
}

# find_library NAME: prints the path of an installed shared library, or nothing.
find_library() {
    local path
    path=$($CC -print-file-name="$1")
    [ ! -e "$path" ] || echo "$path"
}

leak_line() {
    grep -n "the leak's line" "$SOURCE_DIR/tests/trace/known.c" | cut -d: -f1
}
