#!/usr/bin/env bash
# The files that heapward run writes: they spoil no input, give away no heap, and fail cleanly.
# shellcheck disable=SC2016 # single quotes hold scripts for another shell
# shellcheck source=tests/support/tap.sh
. "$SOURCE_DIR/tests/support/tap.sh"
# shellcheck source=tests/run/support.sh
. "$SOURCE_DIR/tests/run/support.sh"

# refuses ARGUMENT...: without running the command or changing a file.
refuses() {
    cksum known script program >before
    expect_status 125 "$HEAPWARD" run "$@"
    expect_match err 'is the input|would (both )?go to'
    cksum known script program | cmp - before
    [ ! -e ran ] || fail "the command ran"
}

spares_inputs() {
    echo 'leak:libfoo.so' >known
    echo 'touch ran' >script
    cp "$SUBJECT" program
    ln -s known soft
    ln known hard
    ln -s new dangling
    for name in known ./known soft hard; do
        refuses --suppressions known --report "json:$name" -- sh script
    done
    MCHECK_OPTIONS=suppressions=known refuses --report junit:soft -- sh script
    refuses --suppressions known --core hard -- sh script
    refuses --report suppressions:program -- ./program
    PATH=$PWD:$PATH refuses --report text:program -- program
    refuses --report json:script -- sh script
    # shellcheck disable=SC2094 # that is the mistake
    refuses --report json:script -- sh <script
    refuses --report json:new --core dangling -- sh script
    refuses --report json:new --report sarif:./dangling -- sh script
}

withholds_bytes() {
    local reports=(--report text:text --report junit:junit --report sarif:sarif --report github:github)
    umask 022
    run_json 134 "${reports[@]}" -- "$SUBJECT" overflow
    expect_no_match report 'overwritten \('
    for file in text junit sarif github; do
        expect_match $file 'overwritten, found later'
    done
    expect_equal "$(stat -c %a junit)" 644
    run_json 134 --show-bytes "${reports[@]}" -- "$SUBJECT" overflow
    for file in text junit sarif github; do
        expect_match $file 'overwritten \([0-9a-f]{2}'
        expect_equal "$(stat -c %a $file)" 600
    done
    run_json 134 -- "$SUBJECT" overflow
    expect_match err 'overwritten \([0-9a-f]{2}'
}

locates_every_result() {
    echo 'int main(void) { return 0; }' >empty.c
    compile program empty.c
    expect_status 137 "$HEAPWARD" run --crashes --report sarif:sarif --report github -- \
        sh -c 'printf progress...; kill -KILL $$'
    expect_json sarif '[.runs[0].results[].locations[0].physicalLocation.artifactLocation.uri | test("/sh$")] == [true]'
    expect_match out '^::error '
    expect_status 0 "$HEAPWARD" run --report github -- ./program
    [ ! -s out ] || fail "a clean run has output"
}

# limited KIB COMMAND...
limited() {
    (ulimit -f "$1" && exec "${@:2}")
}

fails_cleanly_at_size_limit() {
    mkdir tmp
    TMPDIR=$PWD/tmp expect_status 125 limited 8 "$HEAPWARD" run -- true
    expect_match err 'ulimit -f.*File too large'
    expect_status 125 limited 300 "$HEAPWARD" run --core tmp/core -- sh -c 'sh -c "kill -SEGV \$\$"; true'
    expect_match err 'no core: .*File too large'
    head -c 400000 /dev/zero | expect_status 125 limited 300 "$HEAPWARD" run --fail-each -- wc -c
    expect_match err 'standard input could not be kept.*File too large'
    expect_equal "$(cat out)" 400000
    expect_equal "$(ls -A tmp)" ""
}

admits_lost_reports() {
    run_json 125 -- bash -c 'ulimit -f 1; for i in {1..80}; do env true "$1"; done' bash "$(printf %2000s "")"
    expect_json report '.complete | not'
    expect_match err 'could not write to the file that gathers reports: File too large'
}

check "no report or core overwrites an input or another output, by any name" spares_inputs
check "reports hold heap bytes only on request, and are private then" withholds_bytes
check "a result with no source still has a file in SARIF, and its annotation starts a line" locates_every_result
check "under a limit on file size, the cause is named and nothing is left" fails_cleanly_at_size_limit
check "a run whose reports could not all be written fails" admits_lost_reports
finish
