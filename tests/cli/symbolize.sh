#!/usr/bin/env bash
# heapward symbolize, on logs that the library wrote.
# shellcheck source=tests/support/tap.sh
. "$SOURCE_DIR/tests/support/tap.sh"
# shellcheck source=tests/run/support.sh
. "$SOURCE_DIR/tests/run/support.sh"

INLINED_SOURCE=$SOURCE_DIR/tests/run/inlined.cc

# write_log PROGRAM [ARGUMENT...]
write_log() {
    LD_PRELOAD=$LIBMCHECK MCHECK_OPTIONS=level=full expect_status 134 "$@"
    mv err log
}

expect_lines() {
    expect_match out "#0 0x[0-9a-f]+ in free_twice .*subject.c:$(line_of second-free)"
    expect_match out "SUMMARY: libmcheck: double-free .*subject.c:$(line_of second-free) in free_twice"
}

adds_lines() {
    write_log "$SUBJECT" double-free
    expect_status 0 "$HEAPWARD" symbolize log
    expect_lines
    expect_equal "$(cat err)" ""
    mv out once
    expect_status 0 "$HEAPWARD" symbolize <once
    cmp once out
}

keeps_the_rest() {
    { printf 'a\0b\xff\r\n\n#0 (c+0x1\r' && head -c 100000 /dev/zero && printf 'no newline'; } >log
    expect_status 0 "$HEAPWARD" symbolize log
    cmp log out
    expect_status 2 "$HEAPWARD" symbolize missing
    expect_status 2 "$HEAPWARD" symbolize .
}

reads_decorated_logs() {
    mkdir 'a (b)+c'
    cp "$SUBJECT" 'a (b)+c/program'
    write_log 'a (b)+c/program' double-free
    sed 's/^/Jan  1 host app[7] (main): /; s/$/\r/' log >decorated
    expect_status 0 "$HEAPWARD" symbolize decorated
    expect_lines
    expect_equal "$(grep -cv $'^Jan  1 host app\\[7\\] (main): .*\r$' out)" 0
    iconv -t UTF-16 log >wide
    expect_status 0 "$HEAPWARD" symbolize wide
    expect_lines
}

# shows_inlined COMPILER [FLAG...]
shows_inlined() {
    need "$1"
    "$@" -g -O2 -c -o program.o "$INLINED_SOURCE"
    "$1" -o program program.o
    write_log ./program
    expect_status 0 "$HEAPWARD" symbolize log
    expect_match out "#0 0x[0-9a-f]+ in shop::Basket<int>::drop\(\) .*inlined.cc:$(line_of inner "$INLINED_SOURCE")$"
    expect_match out "#1 0x[0-9a-f]+ in shop::check_out\(shop::Basket<int>&\) .*inlined.cc:$(line_of outer "$INLINED_SOURCE")$"
    expect_match out '#2 0x[0-9a-f]+ in main '
}

finds_debug_files() {
    compile program "$SUBJECT_SOURCE" -no-pie -Wl,--build-id=0x0123456789abcdef
    objcopy --only-keep-debug program program.debug
    objcopy --strip-all --add-gnu-debuglink=program.debug program
    write_log ./program double-free
    expect_status 0 "$HEAPWARD" symbolize log
    expect_lines
    mkdir -p root/usr/lib/debug/.build-id/01
    mv program.debug root/usr/lib/debug/.build-id/01/23456789abcdef.debug
    expect_status 0 "$HEAPWARD" symbolize --sysroot root log
    expect_lines
    rm program
    expect_status 0 "$HEAPWARD" symbolize --sysroot root log
    expect_lines
}

# The log is from a machine that has merged /bin into /usr/bin, and the copy from one that has not.
finds_files_across_usr_merge() {
    compile program "$SUBJECT_SOURCE" -Wl,--build-id
    write_log ./program double-free
    sed -i -E 's|\([^(]*/program\+|(/usr/bin/heapward-subject+|' log
    mkdir -p root/bin
    mv program root/bin/heapward-subject
    expect_status 0 "$HEAPWARD" symbolize --sysroot root log
    expect_lines
}

refuses_another_build() {
    compile program "$SUBJECT_SOURCE" -Wl,--build-id=0x0123456789abcdef
    write_log ./program double-free
    mv program moved
    compile program "$SUBJECT_SOURCE" -O1 -Wl,--build-id
    expect_status 0 "$HEAPWARD" symbolize log
    expect_no_match out 'subject.c'
    expect_match err 'from another build; wanted build ID 0123456789abcdef'
    expect_status 0 "$HEAPWARD" symbolize --exe moved log
    expect_lines
}

check "frames and the summary get functions, files and lines" adds_lines
check "all else passes byte for byte" keeps_the_rest
check "prefixes, CR LF, UTF-16 and odd paths do not matter" reads_decorated_logs
check "inlined C++ frames are demangled and numbered: gcc" shows_inlined g++
check "the same with split DWARF" shows_inlined g++ -gsplit-dwarf
check "the same from clang, which writes no address index" shows_inlined clang++
check "separate debug files are found by link and by build ID" finds_debug_files
check "a sysroot may have /bin where the log has /usr/bin" finds_files_across_usr_merge
check "a rebuilt program is refused, and a moved one is taken" refuses_another_build
finish
