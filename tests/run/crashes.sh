#!/usr/bin/env bash
# heapward run tells every crash, once, however it was hidden.
# shellcheck disable=SC2016 # single quotes hold scripts for another shell
# shellcheck source=tests/support/tap.sh
. "$SOURCE_DIR/tests/support/tap.sh"
# shellcheck source=tests/run/support.sh
. "$SOURCE_DIR/tests/run/support.sh"

use_endings

# tells SIGNAL MARK STEP...: one crash is listed, with the marked line in its stack.
tells() {
    run_json 0 -- "$ENDINGS" fork "${@:3}"
    expect_json report "[.crashes[] | (.signal | test(\"^($1)$\")), .count, any(.stack[]; .line == $(line_of "$2"))] ==
        [true, 1, true] and .findings == [] and .complete"
    expect_equal "$(tail -n 1 err | cut -d';' -f1)" "heapward: 1 crash, no findings"
}

tells_each_signal() {
    tells SIGSEGV null-write null-write
    tells SIGSEGV null-call null-call
    tells SIGABRT abort abort
    tells SIGBUS bus bus
    tells 'SIGILL|SIGTRAP' trap trap
    for name in FPE ILL SYS TRAP SEGV XCPU; do
        tells "SIG$name" raise raise "$(kill -l $name)"
    done
}

sees_past_handlers() {
    tells SIGSEGV null-write handle reset null-write
    tells SIGBUS bus handle reset bus
    tells SIGBUS bus handle once bus
    tells SIGABRT null-write handle abort null-write
    tells SIGABRT null-write small-stack handle abort null-write
    tells SIGSEGV null-write small-stack null-write
    tells SIGABRT abort handle return abort
    tells SIGSEGV null-write block null-write
    run_json 0 -- "$ENDINGS" handle return raise "$(kill -l ABRT)" handle exit null-write
    expect_json report '.crashes == []'
}

tells_stack_overflow() {
    ulimit -s 1024
    for place in "" thread; do
        run_json 139 -- "$ENDINGS" ${place:+"$place"} recurse
        expect_json report '[.crashes[] | .signal, .stack[1].function] == ["SIGSEGV", "recurse"]'
    done
}

hears_from_parents() {
    compile static "$SUBJECT_SOURCE" -static -pthread || lacks "there is no static libc"
    run_json 0 -- "$ENDINGS" fork block bus
    expect_json report '[.crashes[] | .signal, .stack] == ["SIGBUS", []]'
    run_json 0 -- sh -c './static abort; "$ENDINGS" raise 9; true'
    expect_json report '[.crashes[] | .signal, (.command | sub(".*/"; ""))] ==
        ["SIGABRT", "static abort", "SIGKILL", "endings raise 9"]'
    run_json 0 -- "$ENDINGS" system 'exec ./static abort' system 'exec "$ENDINGS" null-write'
    expect_json report '[.crashes[] | .signal, .count] == ["SIGABRT", 1, "SIGSEGV", 1]'
    run_json 125 -- ./static null-write
    expect_match err '^heapward: 1 crash, no process was checked$'
    run_json 137 -- "$ENDINGS" raise 9
    expect_json report '[.crashes[].signal] == ["SIGKILL"]'
}

spares_intended_ends() {
    run_json 0 --crashes -- bash -c '"$ENDINGS" kill-child; yes | head -n 1; "$ENDINGS" raise 15; true'
    expect_json report '.crashes == []'
    run_json 23 --crashes -- sh -c '"$SUBJECT" double-free; trap "" ABRT; "$SUBJECT" overflow; true'
    expect_json report '.crashes == [] and (.findings | length) == 2'
    run_json 143 -- "$ENDINGS" raise 15
    expect_match err 'the command was ended by SIGTERM'
}

tells_every_format() {
    need xmllint
    cp "$SUBJECT_SOURCE" .
    compile program endings.c -pthread
    local line
    line=$(line_of null-write)
    run_json 0 -q --report junit:junit --report sarif:sarif --report github:github -- \
        sh -c './program null-write; ./program null-write; true'
    expect_json report '[.crashes[].count] == [2]'
    expect_match err 'crash: ./program null-write died of SIGSEGV \(2 times\)'
    expect_match err "in write_to_null endings.c:$line$"
    xmllint --xpath 'string(//testcase/system-err)' junit >text
    expect_match text SIGSEGV
    expect_match text "endings.c:$line$"
    expect_match github "^::warning file=endings.c,line=$line,title=crash::.*SIGSEGV"
    expect_json sarif ".runs[0] | .results == [] and [.invocations[0].toolExecutionNotifications[].exception // empty |
        .kind, .stack.frames[0].location.physicalLocation.region.startLine] == [\"SIGSEGV\", $line]"
}

makes_findings() {
    run_json 23 --crashes --report suppressions:known --report sarif:sarif -- "$ENDINGS" fork null-write
    expect_json report "[.findings[] | .kind, .stack[0].line] == [\"crash\", $(line_of null-write)]"
    expect_json sarif '[.runs[0].results[].ruleId] == ["crash"]'
    expect_equal "$(grep -c '#0 ' err)" 1
    run_json 0 --crashes --suppressions known -- "$ENDINGS" fork null-write
    run_json 23 --crashes --suppressions known -- "$ENDINGS" fork abort
}

# core_is_of WORD SCRIPT: the core is private, and of the process whose arguments end in WORD.
core_is_of() {
    "$HEAPWARD" run --core core -- sh -c "$2" 2>err || true
    expect_equal "$(stat -c %a core)" 600
    expect_equal "$(grep -aoP 'MARK=\K[a-z]+(?=\x00)' core | sort -u)" "$1"
}

keeps_the_real_core() {
    umask 0
    echo old >core
    core_is_of fault 'MARK=early "$ENDINGS" abort; MARK=fault "$ENDINGS" bus; MARK=late "$ENDINGS" abort'
    core_is_of late 'MARK=early "$ENDINGS" abort; MARK=late "$ENDINGS" thread abort'
    core_is_of finding 'MARK=fault "$ENDINGS" bus; MARK=finding "$SUBJECT" overflow; MARK=late "$ENDINGS" abort'
    run_json 0 --core core -- "$ENDINGS" fork idle-thread null-write
    expect_json report '[.crashes[].count] == [1]'
    expect_status 0 "$HEAPWARD" run --core - -- sh -c 'MARK=early "$ENDINGS" abort; MARK=fault "$ENDINGS" bus; true'
    expect_equal "$(grep -aoP 'MARK=\K[a-z]+(?=\x00)' out | sort -u)" fault
}

stays_invisible() {
    compile state "$SOURCE_DIR/tests/run/signal_state.c" -pthread
    ./state >alone
    expect_match alone '^once 6: 0 own'
    expect_status 0 "$HEAPWARD" run --leaks -- ./state
    diff alone out
}

passes_death_tests() {
    $CXX -g -o suite "$SOURCE_DIR/tests/run/death_tests.cc" -lgtest_main -lgtest -pthread ||
        lacks "GoogleTest is not installed"
    run_json 0 -- ./suite
    expect_json report '.findings == [] and .complete and ([.crashes[].count] | add) == 4'
    run_json 0 --leaks -- ./suite
    expect_json report '.findings == []'
}

check "each fatal signal is listed with its line" tells_each_signal
check "so it is behind the program's own handlers, unless they survive it" sees_past_handlers
check "so is a stack overflow, in any thread" tells_stack_overflow
check "so is the crash of a child of vfork" tells SIGSEGV null-write vfork null-write
check "a death that only the parent sees is listed once" hears_from_parents
check "a halt at a finding, a broken pipe and a kill by the suite are no crashes" spares_intended_ends
check "every format has the signal and the stack" tells_every_format
check "--crashes makes findings, which can be suppressed" makes_findings
check "--core prefers a finding, then a fault, then the last abort" keeps_the_real_core
check "a program sees the same actions and signal stacks as without us" stays_invisible
check "a GoogleTest suite with death tests passes" passes_death_tests
finish
