# shellcheck shell=bash
# Sourced by the tests of suppressions.
# shellcheck source=tests/support/tap.sh
. "$SOURCE_DIR/tests/support/tap.sh"
# shellcheck source=tests/run/support.sh
. "$SOURCE_DIR/tests/run/support.sh"

export HERE=$SOURCE_DIR/tests/suppressions BUGS=$SCRATCH/bugs
compile "$BUGS" "$HERE/bugs.c" -fno-builtin

# reported FILE WANTED PROGRAM [ARGUMENT...]: WANTED is the sizes of the blocks that FILE does not cover.
reported() {
    run_json "$([ "$2" = '[]' ] && echo 0 || echo 23)" --leaks --suppressions "$1" -- "${@:3}"
    expect_json report "[.findings[].block.size] | sort == $2"
}

# compile_objects OUTPUT [FLAG...]
compile_objects() {
    # shellcheck disable=SC2086 # CXX may hold flags
    $CXX -g -w -o "$@" "$HERE/objects.cc"
}
