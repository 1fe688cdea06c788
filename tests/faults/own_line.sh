#!/bin/bash
# Reports lead with the user's own line, and end with the command that finds a writer.
# shellcheck source=tests/faults/support.sh
. "$SOURCE_DIR/tests/faults/support.sh"

NOISE='libmcheck\.so|libmcheck/|__libc_start|\b_start\b|start_thread|clone3|pthread_kill|libc\.so'

run_has_no_noise() {
    local format
    "$HEAPWARD" run --report text:text --report json:json --report junit:junit --report sarif:sarif \
        --report github:github -- "$SCENES" "$1" || true
    for format in text json junit sarif github; do
        expect_match $format 'scenes\.c'
        expect_no_match $format "$NOISE"
    done
    expect_json json "(.findings + .crashes)[0].stack | .[0].line == $(line_of "$2") and .[-1].function == \"$3\""
}

keeps_the_function_that_faulted() {
    run_json $FAULTED -- "$SCENES" stale_string
    expect_json report '.findings[0].stack | (.[0].module | test("libc")) and .[1].function == "stale_string"'
    expect_no_match report 'libmcheck\.so'
}

needs_no_symbols() {
    strip -o stripped "$SCENES"
    run_json $ABORTED -- ./stripped twice
    expect_json report '.findings[0].stack | length == 3 and all(.[]; .module | endswith("/stripped"))'
}

dump_has_no_noise() {
    make_core core "LD_PRELOAD=$LIBMCHECK" "MCHECK_OPTIONS=$MCHECK_OPTIONS:level=full" "$SCENES" twice
    "$HEAPWARD" dump core | grep -E '^ +#[0-9]' >frames
    expect_no_match frames "$NOISE"
    expect_no_match <(grep '#0' frames) ' in (abort|raise|__)'
    "$HEAPWARD" dump core --format json >out
    expect_json out "[.crash.stack, .findings[0].stack | .[0].line, .[-1].function] == [$(line_of drop), \"main\", $(line_of drop), \"main\"]"
}

# paste_last_command FILE MARK
paste_last_command() {
    local command
    command=$(grep -A 1 '^To name the line that wrote it' "$1" | tail -n 1)
    expect_match <(echo "$command") ' run --hunt '
    env -u MCHECK_OPTIONS bash -c "$command" 2>hunted || true
    expect_match hunted "^ +#0 .* in $2 .*scenes\.c:$(line_of "$2")\$"
    expect_no_match hunted '^To name the line'
}

run_offers_a_hunt() {
    cp "$SCENES" "it's odd"
    "$HEAPWARD" run --report json:report "${@:2}" -- "./it's odd" "$1" 'a b' '' 2>said || true
    expect_json report '.findings[0] | .at_access == false and (.hunt_command | test("--hunt"))'
    expect_match <(tail -n 3 said | head -n 1) ' run --hunt '
    paste_last_command said "$1"
}

dump_offers_a_hunt() {
    local program="./a name that is too long for the eighty bytes which the notes of a core have for it"
    cp "$SCENES" "$program"
    make_core core "LD_PRELOAD=$LIBMCHECK" "$program" late_overflow
    "$HEAPWARD" dump core >said
    paste_last_command said late_overflow
}

offers_no_needless_hunt() {
    run_json $ABORTED -- "$SCENES" twice
    expect_no_match err 'hunt'
}

check "a double free" run_has_no_noise twice drop main
check "a checked call" run_has_no_noise long_copy long_copy main
check "a thread" run_has_no_noise in_a_thread initial run_stale
check "a plain crash" run_has_no_noise null initial main
check "libc's function stays if it faulted" keeps_the_function_that_faulted
check "a stripped program" needs_no_symbols
check "dump" dump_has_no_noise
check "the command names an overflow's writer" run_offers_a_hunt late_overflow
check "an underflow's, at fast" run_offers_a_hunt late_underflow --level fast
check "that of a write after free" run_offers_a_hunt late_write --keep-going
check "dump's command does too" dump_offers_a_hunt
check "a finding at the call has none" offers_no_needless_hunt
finish
