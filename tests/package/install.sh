#!/usr/bin/env bash
# make install and make uninstall, and what configure says when it lacks something.
# shellcheck source=tests/package/support.sh
. "$SOURCE_DIR/tests/package/support.sh"

STAGE=$SCRATCH/stage
INSTALLED=$STAGE/opt/heapward

stages_every_part() {
    local path name
    make_under /opt/heapward "$STAGE" install
    for path in lib/heapward/lib{mcheck.so,mcheck.so.1,mcheck.a,mtrace.so} include/heapward/mcheck.h \
        lib/pkgconfig/libmcheck{,-static}.pc share/man/man7/libmcheck{,-findings}.7; do
        [ -s "$INSTALLED/$path" ] || fail "$path is missing"
    done
    for name in $(public_functions) mcheck_default_options; do
        expect_match "$INSTALLED/share/man/man3/$name.3" "$name"
    done
    expect_equal "$(grep -rlF "$STAGE" "$STAGE" || true)" ""
    PKG_CONFIG_SYSROOT_DIR='' pkg-config --libs "$INSTALLED/lib/pkgconfig/libmcheck.pc" >flags
    expect_match flags ' /opt/heapward/lib/heapward/libmcheck\.so '
}

works_when_moved() {
    needs_the_cli
    cp -a "$INSTALLED" moved
    expect_status 0 moved/bin/heapward run -- cat /proc/self/maps
    expect_match out "$(pwd -P)/moved/lib/heapward/libmcheck.so"
}

uninstalls_every_part() {
    make_under /opt/heapward "$STAGE" uninstall
    expect_equal "$(find "$STAGE" ! -type d)" ""
}

names_all_that_it_lacks() {
    [ ! -e "$SOURCE_DIR/config.status" ] || skip "the source tree is configured, so no other folder can be"
    mkdir none
    PKG_CONFIG_PATH='' PKG_CONFIG_LIBDIR=$PWD/none expect_status 1 "$SOURCE_DIR/configure" --quiet
    expect_match err 'not found: libunwind-generic, glib-2.0, libdw.*, zlib'
    expect_match err 'apt-get install libunwind-dev libglib2.0-dev libdw-dev .*zlib1g-dev'
    expect_match err '--disable-cli'
    expect_no_match err cmocka
}

check "DESTDIR stages every part, and no file names the stage" stages_every_part
check "the CLI finds its libraries after a move" works_when_moved
check "uninstall leaves no file" uninstalls_every_part
check "configure names every missing package at once" names_all_that_it_lacks
finish
