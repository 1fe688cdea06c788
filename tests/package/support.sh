# shellcheck shell=bash
# What the tests of the installed product share.
# shellcheck source=tests/support/tap.sh
. "$SOURCE_DIR/tests/support/tap.sh"

# make_under PREFIX DESTDIR TARGET: whatever folders the build was configured with.
make_under() {
    MAKEFLAGS='' make -s -C "$BUILD_DIR" "$3" DESTDIR="$2" prefix="$1" exec_prefix="$1" bindir="$1/bin" \
        libdir="$1/lib" includedir="$1/include" datarootdir="$1/share" datadir="$1/share" mandir="$1/share/man" \
        docdir="$1/share/doc/heapward"
}

# The functions that <heapward/mcheck.h> declares.
public_functions() {
    $CC -E -P "$SOURCE_DIR/libmcheck/include/heapward/mcheck.h" 2>/dev/null | grep -v '^typedef' |
        grep -oE '\bmcheck_[a-z_]+\(' | tr -d '(' | sort -u | grep . || fail "the header declares no function"
}

needs_the_cli() {
    [ -x "$HEAPWARD" ] || skip "built without the CLI"
}
