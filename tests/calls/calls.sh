#!/usr/bin/env bash
# What is handed to libc and the kernel: every row of calls.def, both ways, and the calls that are hard to judge.
# shellcheck source=../support/tap.sh
. "$SOURCE_DIR/tests/support/tap.sh"

UNGUARDED=level=full:guard_effort=0
GUARDED=level=guard:guard_align=1
SAMPLED=level=fast:sample_rate=1:guard_align=1

compile() {
    $CC -D_GNU_SOURCE -w -fno-builtin -U_FORTIFY_SOURCE -pthread "$SOURCE_DIR/tests/calls/$1.c" -ldl "${@:2}"
}
compile cases -o "$SCRATCH/cases" || fail "cases.c does not compile"
compile scenes -o "$SCRATCH/scenes" || fail "scenes.c does not compile"

# with OPTIONS COMMAND...
with() {
    LD_PRELOAD=$LIBMCHECK MCHECK_OPTIONS=halt_on_error=1:abort_on_error=0:exitcode=99:$1 "${@:2}"
}

# rows [true]: the table's functions, or those that are checked at every level.  The scenes try the last two.
rows() {
    $CC -E -P -xc -I"$SOURCE_DIR" -D'EVERY_ROW(type,name,parameters,arguments,always)=name:always' \
        -D'VARIADIC_ROW(name,parameters)=name:false' "$SOURCE_DIR/libmcheck/interpose/every_row.def" |
        tr -s ' ' '\n' | sed -n "s/:${1:-.*}\$//p" | grep -v '^register_printf_' | sort
}

sound_calls_pass() {
    mkdir plain checked
    (cd plain && "$SCRATCH/cases" sound) | sort >without
    (cd checked && with "$1" "$SCRATCH/cases" sound) | sort >results
    diff <(rows) <(cut -d' ' -f1 results)
    expect_equal "$(comm -23 without results)" ""
    expect_no_match results ' (99|1[0-9][0-9])$'
}

# bad_calls_are_found OPTIONS EXCEPTIONS [true]
bad_calls_are_found() {
    with "$1" "$SCRATCH/cases" bad >results
    # A process with no supplementary groups is given none.
    rows "${3:-}" | grep -Evx "(__)?getgroups(_chk)?|$2" >wanted
    [ "$(wc -l <wanted)" -gt 100 ]
    expect_equal "$(sed 's/$/ 99/' wanted | grep -vxFf results)" ""
    expect_equal "$(sed 's/$/.log/' wanted | xargs grep -LE 'ERROR: libmcheck: heap-.*' || true)" ""
}

reports_name_the_function() {
    bad_calls_are_found $UNGUARDED 'ioctl|fcntl|fcntl64|prctl|syscall'
    while read -r name; do
        shown=$name
        [[ $name != __*_chk ]] || shown=${name:2:-4}
        [[ $(<"$name.log") == *"found at the access, in $shown,"* ]] || fail "$(<"$name.log")"
    done <wanted
}

# passes SCENE OPTIONS...
passes() {
    for options in "${@:2}"; do
        expect_status 0 with "$options" "$SCRATCH/scenes" "$1"
        expect_equal "$(<err)" ""
    done
}

# finds SCENE KIND FUNCTION OPTIONS...
finds() {
    for options in "${@:4}"; do
        expect_status 99 with "$options" "$SCRATCH/scenes" "$1"
        expect_match err "ERROR: libmcheck: $2 "
        expect_match err "found at the (access|call), in $3,"
    done
}

read_leads_to_the_write() {
    expect_status 99 with "$1" "$SCRATCH/scenes" read-after-overrun
    expect_match err '^1 byte was overwritten \(00\), found later, in printf,'
    expect_match err 'To catch the write itself'
    finds write-after-overrun heap-buffer-overflow memset "$1"
}

sampled_read_is_survived() {
    LD_PRELOAD=$LIBMCHECK MCHECK_OPTIONS=$SAMPLED expect_status 0 "$SCRATCH/scenes" write-goes-on
    expect_equal "$(grep -c ERROR err)" 1
}

old_memcpy_may_overlap() {
    [[ $($CC -dumpmachine) == x86_64* ]] || skip "only x86-64 has that version"
    compile scenes -DFIRST_MEMCPY -o old
    expect_status 0 with $UNGUARDED ./old overlap-memcpy
    expect_status 99 with $UNGUARDED ./old overlap-strcpy
}

next_wrapper_is_called() {
    $CC -shared -fPIC -w -fno-builtin -xc - -o next.so <<<'
        int printf(const char *format, const char *text) { return write(1, "printf ", 7) + puts(text); }
        int open(const char *path, int flags) { _exit(7); }'
    for level in fast full; do
        export MCHECK_OPTIONS=level=$level
        expect_equal "$(LD_PRELOAD="$LIBMCHECK ./next.so" "$SCRATCH/scenes" prints)" "printf text"
        expect_status 7 env LD_PRELOAD="$LIBMCHECK ./next.so" "$SCRATCH/scenes" file-cut-short
    done
}

for options in level=fast $SAMPLED $UNGUARDED $GUARDED; do
    check "$options: a sound call of each function does what libc's does" sound_calls_pass "$options"
done
check "a bad call of each is found, and named" reports_name_the_function
check "and with guard pages" bad_calls_are_found $GUARDED none
check "at fast, no guard page becomes an EFAULT" bad_calls_are_found $SAMPLED none true
check "short reads, wild pointers, precisions and cancellation" passes sound level=fast $SAMPLED $UNGUARDED $GUARDED
check "a program's own conversions" passes own-conversions $UNGUARDED
check "the precision of %ls counts bytes" passes wide-precision $UNGUARDED
for scene in {file,pipe,device}-cut-short:read raw-cut-short:syscall long-fread:fread; do
    check "${scene%:*}" finds "${scene%:*}" heap-buffer-overflow "${scene#*:}" $SAMPLED level=full $GUARDED
done
check "a freed path" finds freed-path heap-use-after-free fopen $SAMPLED $UNGUARDED $GUARDED
check "a stream that is closed twice" finds closed-twice heap-use-after-free fclose $UNGUARDED $GUARDED
check "a freed argument of exec" finds freed-word heap-use-after-free exec $SAMPLED $UNGUARDED
check "and of posix_spawn" finds freed-spawn heap-use-after-free posix_spawn $SAMPLED $UNGUARDED
for name in wait waitpid wait3 wait4 waitid ppoll; do
    check "and of $name" finds freed-$name heap-use-after-free $name $SAMPLED $UNGUARDED
done
check "a pointer inside an ioctl's argument" finds nested-pointer heap-use-after-free ioctl $SAMPLED $GUARDED
for scene in after-floats by-position no-precision; do
    check "%s $scene" finds $scene heap-buffer-overflow printf $UNGUARDED
done
for options in $UNGUARDED level=guard; do
    check "$options: a read of bytes written past a block reports the write" read_leads_to_the_write "$options"
done
for name in memcpy mempcpy strcpy strncpy strcat wmemcpy; do
    check "$name of overlapping ranges" finds overlap-$name memcpy-param-overlap $name level=full
done
check "fast leaves overlaps alone" passes overlap-memcpy level=fast
check "memcpy's first version may overlap" old_memcpy_may_overlap
check "a sampled over-read is reported once, and the call succeeds" sampled_read_is_survived
check "a library that wraps the same functions sees the calls" next_wrapper_is_called
finish
