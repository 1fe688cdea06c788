# shellcheck shell=bash
# Shared by the tests of --deep.
# shellcheck source=tests/support/tap.sh
. "$SOURCE_DIR/tests/support/tap.sh"
# shellcheck source=tests/run/support.sh
. "$SOURCE_DIR/tests/run/support.sh"

export FOUND=23 SCENES=$SCRATCH/scenes
SUBJECT_SOURCE=$SOURCE_DIR/tests/deep/scenes.c
compile "$SCENES" "$SUBJECT_SOURCE" -O1 -fno-builtin -pthread

# deep STATUS ARGUMENT...: the limit is generous, so that a busy machine changes nothing.
deep() {
    run_json "$1" --deep --timeout 120 "${@:2}"
}

need_stepping() {
    [ "$(uname -m)" = x86_64 ] || skip "only x86-64 can watch a byte"
}

# has_one KIND MARK: that is the only finding, and the program's innermost frame is on the marked line.
has_one() {
    expect_json report "[.findings[].kind] == [\"$1\"]"
    expect_json report "first(.findings[0].stack[] | select(.module == \"$SCENES\")).line == $(line_of "$2")"
}

# repeats KIND MARK: the command that the report offers finds the same, in one run.
repeats() {
    local command
    command=$(sed -n 's/^To repeat it: //p' err)
    [[ $command == *' heapward run -- '* ]] || fail "no command for one run: $command"
    rm report
    eval "${command/ heapward run / \"\$HEAPWARD\" run --report json:report }" || true
    has_one "$@"
}
