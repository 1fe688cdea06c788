#!/usr/bin/env bash
# What a report says, and how the options and glibc's switches change what happens after it.
# shellcheck source=../support/tap.sh
. "$SOURCE_DIR/tests/support/tap.sh"

readonly ABORTED=134 FAULTED=139
ERRORS=$BUILD_DIR/tests/misuse/errors

# errors SETTING ERROR SIZE
errors() {
    env LD_PRELOAD="$LIBMCHECK" "$1" "$ERRORS" "${@:2}"
}

with() {
    errors "MCHECK_OPTIONS=$1" "${@:2}"
}

# The source line of the first frame after the heading.
line_under() {
    local offset
    offset=$(grep -A1 -m1 -E "$1" err | sed -n '2s/.*errors+\(0x[0-9a-f]*\)).*/\1/p')
    sed -n "$(addr2line -e "$ERRORS" "$offset" | sed 's/.*:\([0-9]*\).*/\1/')p" "$SOURCE_DIR/tests/misuse/errors.cc"
}

has_every_section() {
    expect_status $ABORTED with sample_rate=0 overflow-nul 13
    expect_match err '^1 byte was overwritten \(00\), found later, in free, by thread [0-9]+:$'
    expect_match err '^0x[0-9a-f]+ is 0 bytes after the 13-byte block \[0x[0-9a-f]+0,0x[0-9a-f]+d\)$'
    expect_match err '^    #0 0x[0-9a-f]+ \(/.*errors\+0x[0-9a-f]+\) \(BuildId: [0-9a-f]+\)$'
    expect_match err '^Arena 0 is marked corrupt; later requests avoid it.$'
    expect_match err '^SUMMARY: libmcheck: heap-buffer-overflow \('
    [[ $(line_under '^allocated here') == *'malloc(size)'* ]] || fail "wrong allocating site"
}

names_the_freeing_site() {
    expect_status $ABORTED with sample_rate=0 write-freed 100
    [[ $(line_under '^freed here') == *'free(block)'* ]] || fail "wrong freeing site"
    [[ $(line_under '^previously allocated') == *'malloc(size)'* ]] || fail "wrong allocating site"
}

names_the_neighbour() {
    expect_status $ABORTED with sample_rate=0 overflow-neighbour 1000
    expect_match err 'likely culprit is an overflow of the 1000-byte block'
}

the_advice_catches_the_write() {
    expect_status $ABORTED with sample_rate=0 "$1" 13
    expect_status $ABORTED with "$(sed -n 's/^To catch the write itself: MCHECK_OPTIONS=//p' err)" "$1" 13
    expect_match err '^WRITE, found at the access'
    [[ $(line_under '^WRITE') == *'the bad write'* ]] || fail "wrong first frame"
}

a_sampled_read_goes_on() {
    expect_status 0 with sample_rate=1 read-freed 100
    expect_match err '^READ, found at the access'
    [[ $(line_under '^READ') == *'the bad read'* ]] || fail "wrong first frame"
    expect_status $ABORTED with sample_rate=1:halt_on_error=1 read-freed 100
}

a_fault_on_an_unmapped_block_is_reported() {
    expect_status $ABORTED with '' read-freed 100000000
    expect_match err 'heap-use-after-free'
    expect_match err 'inside the freed 100000000-byte block'
}

another_fault_is_the_programs() {
    expect_status $FAULTED with level=guard null 13
    expect_no_match err libmcheck
}

# check_bits VALUE STATUS LINES
check_bits() {
    expect_status "$2" errors "MALLOC_CHECK_=$1" overflow-nul 13
    case $3 in
    none) expect_no_match err libmcheck ;;
    one) expect_equal "$(grep -c 'libmcheck\|#0' err)" 1 ;;
    whole) expect_match err '^SUMMARY' ;;
    esac
}

malloc_check_selects_full() {
    expect_status $ABORTED errors MALLOC_CHECK_=3 new-free 13
    MCHECK_OPTIONS=level=fast expect_status 0 errors MALLOC_CHECK_=3 new-free 13
    MCHECK_OPTIONS=halt_on_error=0:exitcode=7 expect_status 7 errors MALLOC_CHECK_=3 new-free 13
}

logs_to_a_file() {
    expect_status 23 with 'log_path="my log",halt_on_error=0' double-free 13
    expect_no_match err libmcheck
    expect_match my\ log.[0-9]* 'ERROR: libmcheck: double-free'
}

a_log_keeps_heap_bytes_private() {
    umask 0
    expect_status $ABORTED with log_path=own:sample_rate=0 overflow-nul 13
    expect_equal "$(stat -c %a own.*)" 600
    expect_match own.* 'overwritten \(00\)'
    # shellcheck disable=SC2016 # for the inner shell
    expect_status $ABORTED sh -c ': >shared.$$; exec env "$@"' sh LD_PRELOAD="$LIBMCHECK" \
        MCHECK_OPTIONS=log_path=shared:sample_rate=0 "$ERRORS" overflow-nul 13
    expect_match shared.* 'overwritten, found later'
}

refuses() {
    expect_status 1 with "$1" none 13
    expect_equal "$(wc -l <err)" 1
    expect_match err "$2"
}

the_guard_budget_is_mentioned_once() {
    expect_status $ABORTED with level=guard:guard_budget_mb=0 overflow-nul 16
    expect_equal "$(grep -c guard_budget_mb err)" 1
    expect_match err 'found later, in free'
}

mprobe_answers() {
    expect_status 0 with sample_rate=0 mprobe 100
    expect_equal "$(xargs <out)" "before -1 sound 0 told 3 tail 3 told 2 head 2 told 1 free 1"
}

failures_are_injected() {
    expect_equal "$(with fail_nth=90 failures 13 | tr -d .)" F
    for seed in 1 2 3 4 5 6; do
        with "fail_one_in=90:seed=$seed" failures 13 >"first.$seed" || true
        with "fail_one_in=90:seed=$seed" failures 13 >"second.$seed" || true
        cmp "first.$seed" "second.$seed"
    done
    grep -q F first.*
}

check "a report has every section" has_every_section
check "a report names where a block was freed" names_the_freeing_site
check "a report names a neighbour that ran into the block" names_the_neighbour
for error in overflow-nul underflow-1 write-freed; do
    check "the options that a report gives catch $error at the write" the_advice_catches_the_write $error
done
check "a bad read of a sampled block is reported, and the program goes on" a_sampled_read_goes_on
check "a fault on an unmapped block is reported" a_fault_on_an_unmapped_block_is_reported
check "any other fault is the program's" another_fault_is_the_programs
for row in "0 0 none" "1 0 whole" "2 $ABORTED none" "3 $ABORTED whole" "5 0 one" "7 $ABORTED one"; do
    read -r value status lines <<<"$row"
    check "MALLOC_CHECK_=$value" check_bits "$value" "$status" "$lines"
done
check "MALLOC_CHECK_ selects full, and MCHECK_OPTIONS overrides it" malloc_check_selects_full
check "log_path" logs_to_a_file
check "a log that others can read gets no heap bytes" a_log_keeps_heap_bytes_private
check "a mistyped option" refuses halt_on_eror=0 "unknown option 'halt_on_eror'; did you mean 'halt_on_error'"
check "a mistyped level" refuses level=ful "did you mean 'full'"
check "a number out of range" refuses exitcode=256 "from 0 to 255"
check "a missing value" refuses detect_leaks "needs a value"
check "an open quote" refuses "log_path='a b" "no closing quote"
check "a bad site" refuses guard_site=main "MODULE\+0xOFFSET"
check "control characters in an option" refuses $'\033[2J=1' '\\x1b\[2J'
check "past the guard budget, blocks get full's checks" the_guard_budget_is_mentioned_once
check "mcheck and mprobe" mprobe_answers
check "fault injection repeats under a seed" failures_are_injected
finish
