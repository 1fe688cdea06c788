#!/usr/bin/env bash
# Real projects of three build systems, each with a test that passes in spite of its bug.
# shellcheck source=tests/support/tap.sh
. "$SOURCE_DIR/tests/support/tap.sh"
# shellcheck source=tests/run/support.sh
. "$SOURCE_DIR/tests/run/support.sh"

unset MAKEFLAGS MAKELEVEL MFLAGS TESTS TEST_LOGS TEST_SUITE_LOG

# write_test ROOM: the bytes allocated beyond the name's length.
write_test() {
    cat >names.c <<END
#include <stdlib.h>
#include <string.h>
int main(int count, char **words)
{
    char *name = malloc(strlen(words[0]) + $1);
    strcpy(name, words[0]); /* line: copy */
    int differs = memcmp(name, words[0], strlen(words[0]));
    free(name);
    return differs;
}
END
}

# drive BUILD-FUNCTION TEST-COMMAND...
drive() {
    local build=$1
    shift
    write_test 0
    "$build"
    if "$HEAPWARD" run -- "$@" >out 2>err; then fail "the job passed"; fi
    expect_match err "^SUMMARY: libmcheck: heap-buffer-overflow names.c:$(line_of copy names.c) in main$"
    echo 'heap-buffer-overflow:names.c' >known
    expect_status 0 "$HEAPWARD" run --suppressions known -- "$@"
    write_test 1
    "$build"
    expect_status 0 "$HEAPWARD" run --leaks -- "$@"
    expect_match err '^heapward: no findings; [0-9]+ processes checked$'
}

build_automake() {
    rm -f names.o
    make names
}

automake_project() {
    printf '%s\n' 'AC_INIT([names], [1])' 'AM_INIT_AUTOMAKE([foreign no-dependencies])' AC_PROG_CC \
        'AC_CONFIG_FILES([Makefile])' AC_OUTPUT >configure.ac
    printf '%s\n' 'check_PROGRAMS = names' 'TESTS = names' >Makefile.am
    need autoreconf
    autoreconf -i
    ./configure CFLAGS='-g -O0'
    drive build_automake make check
}

build_cmake() {
    cmake --build build --clean-first
}

configure_cmake() {
    need cmake
    printf '%s\n' 'cmake_minimum_required(VERSION 3.20)' 'project(names C)' 'include(CTest)' \
        'add_executable(names names.c)' 'add_test(NAME names COMMAND names)' >CMakeLists.txt
    write_test 0
    cmake -B build -DCMAKE_BUILD_TYPE=Debug "$@"
}

ctest_project() {
    configure_cmake
    drive build_cmake ctest --test-dir build
}

build_meson() {
    ninja -C build -t clean
    ninja -C build
}

meson_project() {
    need meson
    printf '%s\n' "project('names', 'c')" "test('names', executable('names', 'names.c'))" >meson.build
    write_test 0
    meson setup build
    drive build_meson meson test -C build --no-rebuild
}

ctest_memcheck() {
    configure_cmake -DMEMORYCHECK_TYPE=AddressSanitizer
    build_cmake
    LD_PRELOAD=$LIBMCHECK MCHECK_OPTIONS=level=full:asan_compat=1 ctest --test-dir build -T memcheck >out 2>&1 || true
    expect_match out '^heap-buffer-overflow.* - 1$'
}

preload_alone() {
    LD_PRELOAD=$LIBMCHECK MALLOC_CHECK_=3 expect_status 134 "$SUBJECT" overflow
    expect_match err 'ERROR: libmcheck: heap-buffer-overflow'
}

check "automake: the job fails at the line, and passes once that is suppressed or fixed" automake_project
check "CTest: likewise" ctest_project
check "Meson: likewise" meson_project
check "CTest's memcheck counts the defect with asan_compat=1" ctest_memcheck
check "LD_PRELOAD and MALLOC_CHECK_=3 need no CLI" preload_alone
finish
