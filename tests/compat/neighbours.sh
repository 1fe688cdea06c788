#!/usr/bin/env bash
# Other allocators, signal handlers and masks, and real programs.
# shellcheck source=../support/tap.sh
. "$SOURCE_DIR/tests/support/tap.sh"

readonly PROGRAMS=$BUILD_DIR/tests/compat
read -ra compiler <<<"$CC"

checked() {
    timeout -k 5 60 env LD_PRELOAD="$LIBMCHECK" MCHECK_OPTIONS="$1" "${@:2}"
}

build_mixed() {
    "${compiler[@]}" -D_GNU_SOURCE -I"$SOURCE_DIR" -fno-builtin -pthread "$SOURCE_DIR/tests/compat/mixed_calls.c" \
        -o mixed -Wl,--no-as-needed "$@" || lacks "cannot link with $1"
}

runs_unchecked() {
    for level in fast full; do
        expect_status 0 checked level=$level ./mixed
    done
    [ -x "$HEAPWARD" ] || skip "built without the CLI"
    expect_status 0 "$HEAPWARD" run --report json:report -- sh -c './mixed; exit $?'
    expect_json report '[.unchecked[].reason] == ["own-allocator"] and .findings == []'
}

# shares_with LIBRARY MALLOC FREE
shares_with() {
    build_mixed "-l:$1"
    expect_status 0 checked level=full ./mixed
    expect_status 134 checked level=full ./mixed overflow
    expect_match err 'libmcheck: heap-buffer-overflow'
    build_mixed "-l:$1" -DPRIVATE_MALLOC="$2" -DPRIVATE_FREE="$3"
    runs_unchecked
}

# plugin_shares_with LIBRARY MALLOC FREE REALLOC SIZE
plugin_shares_with() {
    local flags=(-D_GNU_SOURCE -I"$SOURCE_DIR" -w -fno-builtin "$SOURCE_DIR/tests/loading/private_calls.c")
    "${compiler[@]}" "${flags[@]}" -DPLUGIN -shared -fPIC -o plugin.so \
        -DPRIVATE_MALLOC="$2" -DPRIVATE_FREE="$3" -DPRIVATE_REALLOC="$4" -DPRIVATE_SIZE="$5"
    "${compiler[@]}" "${flags[@]}" -o host -Wl,--no-as-needed "-l:$1" -ldl || lacks "cannot link with $1"
    expect_status 0 ./host
    for level in fast full guard; do
        expect_status 0 checked level=$level ./host
        expect_status 134 checked level=$level ./host twice
        expect_match err 'libmcheck: (double-free|heap-use-after-free)'
    done
}

leaves_asan_alone() {
    build_mixed -fsanitize=address
    runs_unchecked
    expect_status 1 checked level=full ./mixed overflow
    expect_match err 'AddressSanitizer: heap-buffer-overflow'
}

survives_handlers() {
    expect_status 0 checked level="$1" "$PROGRAMS/handlers"
    expect_status 0 checked level="$1" "$PROGRAMS/handlers" jump
}

reports_with_signals_blocked() {
    expect_status 0 checked sample_rate=1 "$PROGRAMS/blocked_read" "$@"
    expect_match err 'libmcheck: heap-use-after-free'
    expect_status 134 checked level=guard "$PROGRAMS/blocked_read" "$@"
    expect_match err 'libmcheck: heap-use-after-free'
}

same_as_glibc() {
    local wanted=0
    "$@" >expected 2>expected-errors || wanted=$?
    [ -s expected ]
    for level in fast full; do
        expect_status $wanted checked level=$level "$@"
        cmp expected out
        cmp expected-errors err
    done
}

check "jemalloc is replaced, unless its own functions are used" shares_with libjemalloc.so.2 mallocx dallocx
check "so is tcmalloc" shares_with libtcmalloc_minimal.so.4 tc_malloc tc_free
check "so is mimalloc" shares_with libmimalloc.so.2 mi_malloc mi_free
check "a plugin may mix jemalloc's functions with ours" plugin_shares_with libjemalloc.so.2 mallocx dallocx rallocx sallocx
check "or tcmalloc's" plugin_shares_with libtcmalloc_minimal.so.4 tc_malloc tc_free tc_realloc tc_malloc_size
check "or mimalloc's" plugin_shares_with libmimalloc.so.2 mi_malloc mi_free mi_realloc mi_usable_size
check "an AddressSanitizer build keeps its own checks" leaves_asan_alone
for level in fast full guard; do
    check "at $level, a signal handler may allocate and exit" survives_handlers $level
done
check "a thread that blocks every signal gets its report, and survives a sample" reports_with_signals_blocked
check "so does a handler that blocks every signal" reports_with_signals_blocked handler

check "sqlite3 is unchanged" same_as_glibc sqlite3 :memory: 'CREATE TABLE t AS WITH RECURSIVE n(i) AS
    (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 5000) SELECT i, hex(i * i) AS h FROM n;
    CREATE INDEX by_h ON t(h); SELECT group_concat(i) FROM (SELECT i FROM t ORDER BY h)'
check "python3 is unchanged" same_as_glibc env PYTHONMALLOC=malloc python3 -c \
    'import json; print(json.dumps({str(i): list(range(i)) for i in range(200)})); exit(3)'
# shellcheck disable=SC2016 # Perl's variables
check "perl is unchanged" same_as_glibc perl -e '$h{$_ x ($_ % 9)} .= $_ for 1..9000; print map { $h{$_} } sort keys %h'
check "git is unchanged" same_as_glibc git diff --no-index "$SOURCE_DIR/libmcheck/api" "$SOURCE_DIR/libmtrace"
check "gcc is unchanged, on this project's code" same_as_glibc gcc -O2 -D_GNU_SOURCE -I"$SOURCE_DIR" -S -o - \
    "$SOURCE_DIR/libmcheck/rt/text/text.c"
finish
