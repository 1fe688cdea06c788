#!/usr/bin/env bash
# heapward run as a wrapper: what passes through it, and which processes it hears from.
# shellcheck disable=SC2016 # single quotes hold scripts for another shell
# shellcheck source=tests/support/tap.sh
. "$SOURCE_DIR/tests/support/tap.sh"
# shellcheck source=tests/run/support.sh
. "$SOURCE_DIR/tests/run/support.sh"

passes_streams() {
    echo input | expect_status 7 "$HEAPWARD" run -- sh -c 'cat; echo noise >&2; exit 7'
    expect_equal "$(cat out)" input
    expect_equal "$(cat err)" $'noise\nheapward: no findings; 2 processes checked'
    expect_status 0 "$HEAPWARD" run -q printf '%s|' --leaks -- '' $'\xff'
    expect_equal "$(cat out err)" $'--leaks|--||\xff|'
    expect_status 137 "$HEAPWARD" run -- sh -c 'kill -KILL $$'
}

leaves_no_trace() {
    local state='grep -E "^Sig(Blk|Ign)" /proc/self/status; ls /proc/self/fd; ulimit -n; umask'
    ulimit -S -n 200
    trap '' USR1
    expect_same "$("$HEAPWARD" run -q -- bash -c "$state" 7</dev/null)" "$(bash -c "$state" 7</dev/null)"
    expect_status 0 "$HEAPWARD" run -- sh -c 'echo "${MCHECK_OPTIONS##*journal=}"'
    [ ! -e "$(dirname "$(cat out)")" ] || fail "the folder is still there"
}

keeps_preload() {
    echo 'int getuid(void) { return 4242; }' >shim.c
    compile shim.so shim.c -shared -fPIC
    LD_PRELOAD=$PWD/shim.so expect_status 0 "$HEAPWARD" run -- id -ru
    expect_equal "$(cat out)" 4242
}

keeps_terminal() {
    need script
    local command="$HEAPWARD run -- sh -c 'test -t 0 && test -t 1 && $SUBJECT double-free'"
    TERM=xterm expect_status 134 script -qec "$command" /dev/null
    expect_match out $'\e\\[1;31m==[0-9]+==ERROR'
    NO_COLOR=1 TERM=xterm expect_status 134 script -qec "$command" /dev/null
    expect_no_match out $'\e'
}

fails_as_env_does() {
    expect_status 127 "$HEAPWARD" run -- ./no-such-program
    expect_match err "cannot run './no-such-program'"
    expect_status 126 "$HEAPWARD" run -- "$SUBJECT_SOURCE"
    expect_status 125 "$HEAPWARD" run
    expect_status 125 "$HEAPWARD" run --level quick -- true
    expect_status 125 "$HEAPWARD" run --error-exitcode 256 -- true
    expect_status 125 "$HEAPWARD" run --report jsno:- -- true
    expect_match err "did you mean 'json'"
    expect_status 125 "$HEAPWARD" run --report json:missing/report -- touch started
    [ ! -e started ] || fail "the command ran, though its report could not be written"
    expect_status 125 "$HEAPWARD" run --report json:/dev/full -- true
    MCHECK_OPTIONS=levle=fast expect_status 125 "$HEAPWARD" run -- true
    expect_match err "did you mean 'level'"
}

chooses_status() {
    expect_status 134 "$HEAPWARD" run -- "$SUBJECT" double-free
    expect_status 23 "$HEAPWARD" run --keep-going -- "$SUBJECT" double-free
    expect_status 5 "$HEAPWARD" run --keep-going --error-exitcode 5 -- "$SUBJECT" double-free
    expect_status 3 "$HEAPWARD" run -- sh -c '"$SUBJECT" double-free; exit 3'
}

# hears_from STEP...
hears_from() {
    run_json 23 --linger 60 -- sh -c '"$SUBJECT" "$@" double-free 2>/dev/null || true' sh "$@"
    expect_json report "[.findings[] | .kind, .stack[0].line] == [\"double-free\", $(line_of second-free)]"
}

as_root() {
    [ "$(id -u)" = 0 ] || skip "only root can do that"
    "$@"
}

hears_from_another_user() {
    mkdir -m 700 private
    umask 077
    TMPDIR=$PWD/private hears_from change-user
}

hears_from_a_constructor() {
    printf '%s\n' '#include <stdlib.h>' \
        '__attribute__((constructor)) void early(void) { void *volatile p = malloc(1); free(p); free(p); }' >early.c
    compile libearly.so early.c -shared -fPIC
    compile program "$SUBJECT_SOURCE" -Wl,--no-as-needed "$PWD/libearly.so"
    run_json 23 -- sh -c './program; true'
    expect_json report '.findings[0].stack[0].function == "early" and .processes == 2'
}

reads_deleted_program() {
    cp "$SUBJECT" conftest
    run_json 23 -- sh -c './conftest double-free; rm conftest'
    expect_json report '.findings[0].stack[0].function == "free_twice"'
}

counts_processes() {
    run_json 0 -- "$SUBJECT" fork fork launch "$SUBJECT" system
    expect_json report '.processes == 13 and .complete and .unchecked == []'
    run_json 0 -- env env "$SUBJECT"
    expect_json report '.processes == 1 and .complete'
}

names_static_programs() {
    echo 'int main(void) { return 0; }' >static.c
    compile static static.c -static || lacks "there is no static libc"
    run_json 125 -- ./static
    expect_match err 'static was not checked: it is statically linked'
    run_json 0 -- "$SUBJECT" launch ./static
    expect_json report '.processes == 1 and (.complete | not)'
    expect_json report "[.unchecked[] | .program, .reason, .count] == [\"$(pwd -P)/static\", \"static\", 9]"
}

names_own_allocator() {
    compile own "$SOURCE_DIR/tests/run/own_allocator.c"
    run_json 125 -- ./own
    run_json 0 -- sh -c './own; true'
    expect_json report '.processes == 1 and [.unchecked[].reason] == ["own-allocator"]'
}

names_set_uid_program() {
    cp "$(type -P id)" id
    chown 65534 id
    chmod u+s id
    [ "$(./id -u)" = 65534 ] || skip "set-uid has no effect here"
    run_json 0 -- sh -c './id; true'
    expect_json report '[.unchecked[].reason] == ["set-uid"]'
}

names_lost_environment() {
    run_json 0 -- sh -c 'sh -c "env -i $SUBJECT; true"; MCHECK_OPTIONS=level=fast "$SUBJECT"; true'
    expect_json report '[.unchecked[].reason] == ["no-preload", "no-options"]'
    run_json 0 -- "$SUBJECT" wipe-environment system
    expect_json report '[.unchecked[] | .command, .reason] == ["sh -c true", "no-preload"]'
}

survives_termination() {
    "$HEAPWARD" run --keep-going --report json:report -- "$SUBJECT" double-free wait &
    await test -e waiting
    kill -TERM $!
    expect_status 143 wait $!
    expect_json report '(.findings | length) == 1 and .exit_status == 143 and (.complete | not)'
}

reports_before_a_kill() {
    "$HEAPWARD" run --keep-going --report json:report -- sh -c \
        'echo "${MCHECK_OPTIONS##*journal=}" >folder; exec "$SUBJECT" double-free ignore-termination wait' 2>log &
    await test -e waiting
    kill -TERM $!
    await grep -q '1 finding' log
    kill -KILL $!
    expect_json report '(.findings | length) == 1 and .exit_status == null'
    expect_match folder '/heapward-[^/]*/[^/]*$'
    rm -r "$(dirname "$(cat folder)")"
}

lets_go_of_survivors() {
    mkfifo gate
    "$HEAPWARD" run --linger 0 --report json:report -- sh -c '"$SUBJECT" if-told double-free <&3 2>late &' 3<>gate 4<>gate &
    exec 5<>gate
    wait $!
    echo y >&5
    expect_json report '(.complete | not) and (.notices[0] | test("left processes running"))'
    await grep -q double-free late
}

runs_from_an_odd_folder() {
    mkdir -p 'a b:c/bin' 'a b:c/lib/heapward'
    cp "$HEAPWARD" 'a b:c/bin'
    cp "$LIBMCHECK" 'a b:c/lib/heapward'
    expect_status 134 'a b:c/bin/heapward' run -- "$SUBJECT" double-free
    expect_match err 'in free_twice'
    [ -e 'a b:c/lib/heapward/libmcheck.so' ] || fail "the link to the library's folder was followed in cleaning up"
}

check "input, output, arguments and status pass through" passes_streams
check "signal masks, descriptors and limits are the caller's, and nothing is left behind" leaves_no_trace
check "an existing LD_PRELOAD stays" keeps_preload
check "the terminal passes through, and gets colour unless NO_COLOR is set" keeps_terminal
check "its own failures exit 125, 126 and 127" fails_as_env_does
check "findings turn only a status of 0 into another" chooses_status
for step in fork daemon change-folder close-descriptors forbid-descriptors forbid-writes; do
    check "a finding arrives after: $step" hears_from "$step"
done
check "a finding arrives after a change of user" as_root hears_from_another_user
check "a finding arrives after a change of root" as_root hears_from change-root
check "a finding arrives from a constructor that runs before ours" hears_from_a_constructor
check "a program that the suite deletes still gets symbols" reads_deleted_program
check "each process counts once, however it was started" counts_processes
check "static programs are named as unchecked" names_static_programs
check "so is a program with its own allocator" names_own_allocator
check "so is a set-uid program" as_root names_set_uid_program
check "so are programs whose environment was wiped" names_lost_environment
check "reports survive SIGTERM" survives_termination
check "reports are written before a SIGKILL can follow" reports_before_a_kill
check "a process that outlives the run reports for itself" lets_go_of_survivors
check "the installation may lie in a folder with a space and a colon" runs_from_an_odd_folder
finish
