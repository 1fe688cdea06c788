#!/usr/bin/env bash
# A finding's identity, and the baselines that are made of it.
# shellcheck source=tests/suppressions/support.sh
. "$SOURCE_DIR/tests/suppressions/support.sh"

WRITES=$SCRATCH/writes
compile "$WRITES" "$HERE/writes.c" -fno-builtin

# record STATUS PROGRAM [ARGUMENT...]: writes the baseline `known` anew.
record() {
    touch known
    run_json "$1" --leaks --suppressions known --report suppressions:known -- "${@:2}"
}

fingerprints() {
    run_json 23 --leaks --keep-going -- "$@"
    jq -c '[.findings[].fingerprint] | sort' report
}

sees_past_wrappers() {
    record 23 "$BUGS" old vendor-twice
    reported known '[]' "$BUGS" old vendor-twice
    reported known '[6, 24]' "$BUGS" old new vendor-twice twice
}

# Test cases that are named like wrappers, and four helpers in a program with no debug information.
tells_callers_apart() {
    cat >cases.c <<'END'
#include <stdlib.h>
void *volatile sink;
void test_realloc_grows(void) { sink = malloc(1); }
void test_realloc_shrinks(void) { sink = malloc(2); }
void *a(int size) { return malloc(size); }
void *b(int size) { return a(size); }
void *c(int size) { return b(size); }
void *d(int size) { return c(size); }
void old(void) { sink = d(3); }
void new(void) { sink = d(4); }
void (*cases[])(void) = {test_realloc_grows, old, test_realloc_shrinks, new};
void scrub(void) { volatile char stack[16384] = {0}; }
int main(int count) { for (int i = 0; i < 2 * count; i++) cases[i](); sink = 0; scrub(); }
END
    compile cases cases.c -fno-builtin -g0
    record 23 ./cases
    reported known '[2, 4]' ./cases all
}

ignores_other_findings() {
    compile program -x c - -fno-builtin <"$HERE/bugs.c"
    for program in "$BUGS" ./program; do
        rm -f known
        record 23 "$program" second
        reported known '[]' "$program" second
        reported known '[11]' "$program" first second
        reported known '[11, 13, 14]' "$program" first zeroed copy
    done
}

outlasts_compiler_flags() {
    compile program "$HERE/bugs.c" -O2 -fno-builtin -fno-plt
    expect_equal "$(fingerprints ./program old first second copy)" "$(fingerprints "$BUGS" old first second copy)"
    expect_json report '.findings | length == 4'
    compile_objects plain -O0
    compile_objects inlined -O2
    expect_equal "$(fingerprints ./inlined)" "$(fingerprints ./plain)"
    expect_json report '[.findings[].fingerprint] | unique | length == 3'
}

outlasts_edits() {
    record 23 "$BUGS" first second
    sed 's|/\* an edit \*/|\n\nsink = malloc(10);|' "$HERE/bugs.c" >bugs.c
    compile program bugs.c -fno-builtin
    reported known '[10]' ./program first second
    sed 's|malloc(11)|malloc(1 + 10)|' "$HERE/bugs.c" >bugs.c
    compile program bugs.c -fno-builtin
    reported known '[]' ./program first second
    rm bugs.c
    reported known '[]' ./program first second
}

covers_generated_code() {
    record 23 "$BUGS" generated
    reported known '[]' "$BUGS" generated
}

patterns_spare_other_callers() {
    echo double-free:vendor_ >known
    reported known '[24]' "$BUGS" vendor-twice twice
    expect_json report '.suppressed | length == 1'
}

# A library with 1,100 double frees, and a program that goes on to an overflow.
many_findings_hide_nothing() {
    {
        echo '#include <stdlib.h>'
        echo 'void vendor(void) { char *p;'
        for _ in $(seq 1100); do echo 'p = malloc(24); free(p); free(p);'; done
        echo '}'
    } >vendor.c
    compile libvendor.so vendor.c -fno-builtin -shared -fPIC
    echo 'void vendor(), free(), *malloc(); int main() { vendor(); char *p = malloc(9); p[9] = 0; free(p); }' >main.c
    compile program main.c -fno-builtin "$PWD/libvendor.so"
    echo double-free:libvendor.so >known
    reported known '[9]' ./program
    expect_json report '.suppressed | length == 1100'
    expect_status 134 env LD_PRELOAD="$LIBMCHECK" MCHECK_OPTIONS=suppressions=known ./program
    expect_match err 'ERROR: libmcheck: heap-buffer-overflow'
}

rewriting_keeps_what_was_written() {
    printf '%s\n' '# why: the fonts' 'leak:libfontconfig.so # for ever' '' 'Leak : ^new_code$' >written
    cp written known
    record 23 "$BUGS" old first
    sed -i 's/^# memory-leak.* in xmalloc$/# ask the vendor\n&/; /fingerprint=/s/$/ # soon/' known
    record 0 "$BUGS" first
    expect_equal "$(sed -n 2,5p known)" "$(cat written)"
    expect_equal "$(grep -c -e fingerprint= -e '^# memory-leak' known)" 2
    expect_equal "$(grep -c -e '# soon' -e '^# ask the vendor' known)" 3
    cp known before
    run_json 23 --leaks --report suppressions:known -- "$BUGS" first
    cmp before known
}

# edit_during STATUS SCRIPT BUG...
edit_during() {
    record "$1" sh -c "$2"'; exec "$@"' sh "$BUGS" "${@:3}"
}

rewriting_keeps_edits_made_meanwhile() {
    record 23 "$BUGS" old
    printf '%s\n' '# mine' 'leak:^mine$' 'memory-leak:fingerprint=0123456789abcdef' >added
    edit_during 23 'sed -i "/fingerprint=/s/$/ # soon/" known; cat added >>known' old first
    expect_equal "$(grep -cxFf added known) $(grep -c ' # soon$' known) $(grep -c fingerprint= known)" '3 1 3'
    edit_during 0 'sed -i /soon/d known' old first
    expect_equal "$(grep -c fingerprint= known)" 1

    rm known
    expect_status 23 "$HEAPWARD" run --leaks --report suppressions:known -- sh -c "cp added known; '$BUGS' old; :"
    expect_equal "$(grep -cxFf added known) $(grep -c fingerprint= known)" '3 2'
}

rewriting_keeps_a_faulty_edit() {
    record 23 "$BUGS" old
    { cat known && echo 'half a thought'; } >edited
    edit_during 23 'cp edited known' old first
    expect_match err '^heapward: known:[0-9]+: .*during the run'
    cmp -n "$(wc -c <edited)" edited known
    expect_equal "$(grep -c fingerprint= known)" 2
}

rewriting_drops_only_what_is_gone() {
    record 23 "$BUGS" old
    cp known before
    record 1 "$BUGS" fail
    run_json 0 --suppressions known --report suppressions:known -- "$BUGS"
    echo 'int main(void) { return 0; }' | compile unchecked -x c - -static
    record 125 ./unchecked
    record 0 /bin/true
    cmp before known
    record 0 "$BUGS"
    expect_equal "$(cat known)" '# heapward suppressions, version 2'
}

a_crash_spares_unseen_lines() {
    record 23 "$BUGS" twice
    cp known before
    run_json 0 --suppressions known --report suppressions:known -- sh -c "sh -c 'kill -SEGV \$\$'; $BUGS"
    cmp before known
}

upgrades_beside_an_unchecked_process() {
    echo 'int main(void) { return 0; }' | compile unchecked -x c - -static
    cp "$HERE/version-1.supp" known
    record 0 sh -c "./unchecked; $BUGS old first second twice own-holder"
    reported known '[6]' "$BUGS" old new
    expect_no_match err anew
}

keeps_remarks_on_titles() {
    printf '# double-free a.c:1 in %s\ndouble-free:fingerprint=0123456789abcdef\n' 'f is harmless (see the list)' \
        'f(int) is harmless (we think)' f 'void n::f<int>(char const*) const' '(anonymous namespace)::f(int, int)' >known
    record 0 "$BUGS"
    expect_equal "$(grep -c harmless known) $(grep -c double-free known)" '2 2'
}

replaces_no_other_file() {
    printf '{\n x\n Memcheck:Leak\n fun:f\n}\n' >valgrind.supp
    echo 'some notes' >notes
    for file in valgrind.supp notes; do
        cp $file before
        expect_status 125 "$HEAPWARD" run --report suppressions:$file -- true
        cmp before $file
    done
}

reads_and_upgrades_version_1() {
    cp "$HERE/version-1.supp" known
    reported known '[]' "$BUGS" old first second twice own-holder
    expect_equal "$(grep -c 'write it anew' err)" 1
    record 0 "$BUGS" old first second twice own-holder
    diff <(sed 's|^\(# [a-z-]* \).*/|\1|' known) "$HERE/version-2.supp"
}

reads_version_2() {
    reported "$HERE/version-2.supp" '[6]' "$BUGS" old new first second twice own-holder
    expect_no_match err anew
}

# With guard_effort=0 no write is caught in the act, as may happen to any block of a long run.
covers_a_write_however_it_shows() {
    record 23 "$WRITES" old freed
    expect_json report '[.findings[] | select(.stack[0].function == "old_writer")] | length == 1'
    cp known caught
    MCHECK_OPTIONS=guard_effort=0 record 0 "$WRITES" old freed
    expect_json report '.unused_suppressions == []'
    cmp caught known
    reported known '[32]' "$WRITES" new
    reported known '[32]' "$WRITES" read

    rm known
    MCHECK_OPTIONS=guard_effort=0 record 23 "$WRITES" old freed
    reported known '[32]' "$WRITES" read
    record 0 "$WRITES" old freed
    diff <(sort caught) <(sort known)
}

a_read_hides_no_write() {
    cat >both.c <<'END'
#include <stdlib.h>
volatile char sink;
void old_read(char *byte) { sink = *byte; }
void new_write(char *byte) { *byte = 1; }
int main(void) {
    char *live = malloc(32), *freed = malloc(48);
    free(freed);
    old_read(live + 32), old_read(freed);
    new_write(live + 33), new_write(freed + 8);
    free(live);
}
END
    compile both both.c -fno-builtin
    echo '*:old_read' >known
    reported known '[32, 48]' ./both
    MCHECK_OPTIONS=level=guard reported known '[32, 48]' ./both
}

version_1_outlasts_new_checks() {
    cp "$HERE/version-1-writes.supp" known
    reported known '[]' "$WRITES" old show
    reported known '[]' "$WRITES" old freed print cycle
    record 1 "$WRITES" fail
    record 0 "$WRITES" old freed print cycle
    expect_no_match known 'version 1'
    reported known '[]' "$WRITES" old freed print cycle
    reported known '[32]' "$WRITES" read
}

# About 13 MB of each form.
large_files_take_little_memory() {
    seq -f 'leak:a_function_%g' 600000 >patterns
    seq -f 'leak:fingerprint=%016g' 380000 >baseline
    seq -f $'{\nx\nMemcheck:Leak\nfun:malloc\nfun:several\nfun:f%g\n}' 250000 >entries
    for file in patterns baseline entries; do
        echo leak:old_code >>$file
        (
            ulimit -S -v $((400 * 1024))
            reported $file '[11]' "$BUGS" old first
        )
    done
}

check "a baseline sees past wrappers and helpers" sees_past_wrappers
check "and does not take test cases for wrappers" tells_callers_apart
check "a fingerprint does not depend on the run's other findings" ignores_other_findings
check "nor on what the compiler inlines" outlasts_compiler_flags
check "a baseline outlasts edits to a function, and the loss of its source" outlasts_edits
check "a baseline covers a leak from generated code" covers_generated_code
check "a pattern does not hide another caller's bug" patterns_spare_other_callers
check "1,100 suppressed findings do not hide the next" many_findings_hide_nothing
check "rewriting keeps comments and patterns" rewriting_keeps_what_was_written
check "and edits that are made during the run" rewriting_keeps_edits_made_meanwhile
check "even one with a mistake in it" rewriting_keeps_a_faulty_edit
check "rewriting drops nothing that the run could not have seen" rewriting_drops_only_what_is_gone
check "nor what a hidden crash kept from running" a_crash_spares_unseen_lines
check "an unchecked process does not prevent an upgrade" upgrades_beside_an_unchecked_process
check "a title stays once a person has added to it" keeps_remarks_on_titles
check "a baseline replaces no other sort of file" replaces_no_other_file
check "version 1 applies, with one notice, and is upgraded" reads_and_upgrades_version_1
check "version 1 covers what is now caught sooner, or blamed on another block" version_1_outlasts_new_checks
check "a line covers its write whether that is caught or found later, and no other" covers_a_write_however_it_shows
check "a suppressed read does not hide a write to the same block" a_read_hides_no_write
check "version 2 applies" reads_version_2
check "large files take little memory" large_files_take_little_memory
finish
