#!/usr/bin/env bash
# Running out of disk, file size or memory: the cause is named, and no file is left behind or spoiled.
# shellcheck disable=SC2016 # single quotes hold scripts for another shell
# shellcheck source=tests/support/traces.sh
. "$SOURCE_DIR/tests/support/traces.sh"
# shellcheck source=tests/support/cores.sh
. "$SOURCE_DIR/tests/support/cores.sh"

export CORE=$SCRATCH/core TRACE=$SCRATCH/trace

makes_inputs() {
    make_core core "$BUILD_DIR/tests/cores/references" 300 lose >truth
    mv core "$CORE"
    gzip -1k "$CORE"
    "$HEAPWARD" trace -o "$TRACE" -- "$KNOWN" exchange
}

# limited FLAG KIB ARGUMENT...: heapward under that ulimit, with its temporary files in `tmp`.
limited() {
    mkdir -p tmp
    # Through a pipe, which no limit on file size cuts.
    (ulimit -S "$1" "$2" && TMPDIR=$PWD/tmp exec "$HEAPWARD" "${@:3}") 2>&1 | cat >&2
    return "${PIPESTATUS[0]}"
}

# on_small_disk KIB SCRIPT: with a file system of that size at `small`, whose files `left` then lists.
on_small_disk() {
    mkdir -p small
    unshare -rm bash -c 'mount -t tmpfs -o "size=$1k" none small || exit 99
        (eval "$2"); status=$?
        ls -A small >left
        exit $status' - "$@"
}

need_mounts() {
    unshare -rm mount -t tmpfs none . 2>/dev/null || skip "cannot mount a small file system"
}

# past_file_size STATUS KIB ARGUMENT...: it may write to files/old or files/new.
past_file_size() {
    mkdir files
    echo good >files/old
    expect_status "$1" limited -f "${@:2}"
    expect_match err 'File too large|ulimit -f'
    expect_equal "$(find tmp files -mindepth 1)" files/old
    expect_equal "$(<files/old)" good
}

children_get_our_dispositions() {
    local command state='grep -E "^Sig(Blk|Ign)" /proc/self/status'
    for command in 'run -q' 'trace -o trace'; do
        # shellcheck disable=SC2086 # a command and its flags
        expect_status 153 "$HEAPWARD" $command -- bash -c 'ulimit -f 2048; exec head -c 3M /dev/zero >big'
        # shellcheck disable=SC2086
        expect_same "$(trap '' XFSZ ABRT BUS && "$HEAPWARD" $command -- bash -c "$state")" \
            "$(trap '' XFSZ ABRT BUS && bash -c "$state")"
    done
}

full_stdout() {
    local words
    while read -ra words; do
        expect_status 2 bash -c '"$@" >/dev/full' - "$HEAPWARD" "${words[@]}"
        expect_match err 'standard output: No space left'
        expect_equal "$(wc -l <err)" 1
    done <<END
--version
dump --help
dump $CORE
leaks $CORE --format json
blocks $CORE --limit 0
html $CORE -o -
profile $TRACE --format pprof
profile $TRACE --format mtrace
symbolize $SOURCE_DIR/README.md
END
    expect_status 125 bash -c '"$HEAPWARD" trace --help >/dev/full'
    expect_status 2 bash -c '"$HEAPWARD" dump "$CORE" >&-'
    expect_match err 'standard output: Bad file descriptor'
}

full_disk_keeps_the_old_file() {
    need_mounts
    expect_status 2 on_small_disk 16 'echo good >small/page
        "$HEAPWARD" html "$CORE" -o small/page || { status=$?; cp small/page page; exit $status; }'
    expect_match err 'cannot write small/page: No space left'
    expect_equal "$(cat left page)" $'page\ngood'
}

full_tmpdir() {
    need_mounts
    expect_status "$1" on_small_disk 16 "cat /dev/zero >small/fill 2>/dev/null; TMPDIR=\$PWD/small \"\$HEAPWARD\" $2"
    expect_match err 'TMPDIR.*No space left'
    expect_equal "$(<left)" fill
    [ ! -e new ] || fail "an output was left"
}

# Reading a hole of a mapped file takes a page of the tmpfs.
holes_on_a_full_tmpfs() {
    need_mounts
    $CC -w -fno-builtin -include stdio.h -include stdlib.h -xc - -o sparse \
        <<<'int main(void) { fprintf(stderr, "%p", (char *)calloc(1, 1 << 20) + (1 << 19)); abort(); }'
    make_core core ./sparse 2>hole
    expect_status 2 on_small_disk 4096 'cp --sparse=always core small; cat /dev/zero >small/fill 2>/dev/null
        "$HEAPWARD" explain small/core "$(grep -Eo "^0x[0-9a-f]+" hole)"'
    expect_match err 'tmpfs with no space left'
}

cut_trace_names_its_cause() {
    expect_status 0 limited -f 600 trace -o trace -- "$KNOWN" churn 1000000
    expect_match err '1 of 1 processes is cut, by the limit on file size'
    need_mounts
    expect_status 0 on_small_disk 8 'TMPDIR=$PWD/small "$HEAPWARD" trace -o new -- "$KNOWN" churn 1000'
    expect_match err '1 of 1 processes is cut, for lack of memory, or of space in .*/small '
}

unrecorded_process_is_missed() {
    expect_status 0 "$HEAPWARD" trace -o trace -- bash -c 'ulimit -f 1; exec "$KNOWN" leak 1 2>/dev/null'
    expect_match err '1 of 2 processes is cut, by the limit on file size'
    summarise trace
    expect_profile '(.complete | not) and .processes[0].pid == .processes[1].pid'
}

# libdw passes over a separate debug file, such as libc's, that it has no room for.
own_frames() {
    jq 'del(.. | objects | select(.module // "" | test("/libc[.-]")))' "$1" || fail "$1 is not JSON"
}

# Each limit gives the whole answer or says why not.  Below the first, the loader itself gives up.
any_memory_limit() {
    local status kib=8192 refusals=0
    "$HEAPWARD" "$@" >whole
    until limited -v $kib --version 2>/dev/null; do
        ((kib += 1024, kib < 1 << 20)) || fail "it never starts"
    done
    for ((step = 256; ; kib += step, step += step / 4)); do
        status=0
        limited -v $kib "$@" 2>out || status=$?
        [ $status != 0 ] || break
        [ $status = 2 ] || fail "status $status under $kib KiB: $(<out)"
        expect_match out 'out of memory|not enough memory|Cannot allocate memory'
        refusals=$((refusals + 1))
    done
    diff <(own_frames whole) <(own_frames out) || fail "another answer under $kib KiB"
    [ $refusals -gt 0 ] || fail "no limit was too low"
    expect_equal "$(ls -A tmp)" ""
}

check "there is a core and a trace" makes_inputs
check "file size: a new page" past_file_size 2 8 html "$TRACE" -o files/new
check "file size: an existing page" past_file_size 2 8 html "$CORE" -o files/old
check "file size: unpacking" past_file_size 2 8 dump "$CORE.gz"
check "file size: a replay's plan" past_file_size 2 8 replay "$TRACE"
check "file size: a trace that cannot start" past_file_size 125 1 trace -o files/new -- true
check "file size: run" past_file_size 125 8 run --report json:files/old -- true
check "a command gets the signal dispositions that we got" children_get_our_dispositions
check "a full or closed standard output" full_stdout
check "a full disk keeps the old file" full_disk_keeps_the_old_file
check "a full TMPDIR: trace" full_tmpdir 125 'trace -o new -- true'
check "a full TMPDIR: unpacking" full_tmpdir 2 'html "$CORE.gz" -o new'
check "a full TMPDIR: replay" full_tmpdir 2 'replay "$TRACE"'
check "a sparse core on a full tmpfs" holes_on_a_full_tmpfs
check "a cut trace names its cause" cut_trace_names_its_cause
check "a process that could not be recorded makes the trace incomplete" unrecorded_process_is_missed
check "memory: profile" any_memory_limit profile "$TRACE" --format json
check "memory: top" any_memory_limit top "$CORE.gz" --by retained --format json
finish
