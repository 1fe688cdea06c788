#!/usr/bin/env bash
# Our libraries loaded late, beside a plugin's own copies of what we use, and without libunwind.
# shellcheck source=../support/tap.sh
. "$SOURCE_DIR/tests/support/tap.sh"

read -ra cc <<<"$CC -D_GNU_SOURCE -w -fno-builtin -I$SOURCE_DIR"
read -ra cxx <<<"$CXX -w -fno-builtin -I$SOURCE_DIR"
readonly HERE=$SOURCE_DIR/tests/loading OPENER=$SCRATCH/opener
PROCESSOR=$("${cc[0]}" -dumpmachine)
readonly UNWINDER=libunwind-${PROCESSOR%%-*}.so.8
"${cc[@]}" "$HERE/opener.c" -o "$OPENER" -ldl
"${cxx[@]}" -fPIC -c "$HERE/trader.cc" -o "$SCRATCH/trader.o"

# link_plugin LIBRARY...
link_plugin() {
    "${cxx[@]}" -shared "$SCRATCH/trader.o" -Wl,--no-as-needed,-rpath,"${LIBMCHECK%/*}" "$@" -o plugin.so
}

is_silent() {
    expect_status 0 env MCHECK_OPTIONS=level=full:detect_leaks=1 "$@"
    expect_no_match err .
    expect_equal "$(find . -name 'mtrace.*')" ""
}

loads_late() {
    is_silent "$OPENER" "$1"
    link_plugin "$@"
    is_silent "$OPENER" ./plugin.so
    is_silent "$OPENER" ./plugin.so deepbind
}

comes_with_a_library() {
    link_plugin "$1"
    "${cc[@]}" "$HERE/opener.c" -o opener -Wl,--no-as-needed ./plugin.so -ldl
    is_silent ./opener ./plugin.so
}

plugin_has_its_own() {
    mkdir own
    echo 'int newer(void) { return 0; }' | "${cc[@]}" -shared -fPIC -x c - -Wl,-soname,"$1" -o "own/$1"
    echo 'int newer(void); int work(void) { return newer(); }' |
        "${cc[@]}" -shared -fPIC -x c - -x none "own/$1" -Wl,-rpath,"$PWD/own" -o plugin.so
    for library in "$LIBMCHECK" "$LIBMTRACE"; do
        expect_status 0 env LD_PRELOAD="$library" MCHECK_OPTIONS=level=full "$OPENER" ./plugin.so
    done
}

build_double_free() {
    echo 'void *malloc(); void free(); int main(void) { void *p = malloc(9); free(p); free(p); }' |
        "${cc[@]}" -x c - -o twice
}

# A file that is no library stands for a missing one: the search ends there.
works_without_libunwind() {
    build_double_free
    expect_status 134 env LD_PRELOAD="$LIBMCHECK" MCHECK_OPTIONS=level=full ./twice
    expect_match err '#1 '
    expect_no_match err libunwind
    echo broken >"$UNWINDER"
    expect_status 134 env LD_LIBRARY_PATH="$PWD" LD_PRELOAD="$LIBMCHECK" MCHECK_OPTIONS=level=full ./twice
    expect_match err 'libmcheck: double-free'
    expect_match err '#0 .*/twice\+'
    expect_no_match err '#1 '
    expect_equal "$(grep -c 'libunwind cannot be loaded' err)" 1
    expect_status 0 env LD_LIBRARY_PATH="$PWD" LD_PRELOAD="$LIBMTRACE" "$OPENER" libm.so.6
    expect_equal "$(grep -c 'libunwind cannot be loaded' err)" 1
    [ -s "$(echo mtrace.*)" ]
}

survives_a_cut_libunwind() {
    build_double_free
    head -c 20000 "$("${cc[0]}" -print-file-name="$UNWINDER")" >"$UNWINDER" || lacks "no $UNWINDER to cut"
    expect_status 134 env LD_LIBRARY_PATH="$PWD" LD_PRELOAD="$LIBMCHECK" ./twice
    expect_match err 'libunwind cannot be loaded'
}

needs_only_libc() {
    readelf --dynamic "$LIBMCHECK" "$LIBMTRACE" | grep NEEDED >needed
    expect_match needed 'libc\.so'
    expect_equal "$(grep -vE '\[(libc|libpthread|libdl|ld-linux.*)\.so' needed)" ""
}

needs_no_recent_glibc() {
    nm --dynamic --undefined-only "$LIBMCHECK" "$LIBMTRACE" >imports
    expect_match imports @GLIBC_2
    expect_no_match imports '@GLIBC_2\.(1[89]|[2-9][0-9])'
}

names_modules_in_a_sandbox() {
    "${cc[@]}" -DPLUGIN -shared -fPIC "$HERE/sandboxed.c" -o plugin.so
    "${cc[@]}" "$HERE/sandboxed.c" -o sandboxed -ldl
    ./sandboxed 2>/dev/null || [ $? != 77 ] || skip "no seccomp"
    expect_status 23 env LD_PRELOAD="$LIBMCHECK" MCHECK_OPTIONS=abort_on_error=0:level="$1" ./sandboxed
    expect_match err "#0 .*\($(pwd -P)/plugin\.so\+"
    expect_match err "#1 .*\($(pwd -P)/sandboxed\+"
}

for library in "$LIBMCHECK" "$LIBMTRACE"; do
    check "${library##*/} harms nothing when it is opened late" loads_late "$library"
    check "nor as a library's dependency" comes_with_a_library "$library"
done
check "nor do both at once" loads_late "$LIBMCHECK" "$LIBMTRACE"
for name in liblzma.so.5 libunwind.so.8 "$UNWINDER" libgcc_s.so.1; do
    check "a plugin gets its own $name" plugin_has_its_own "$name"
done
check "the libraries need only libc" needs_only_libc
check "and no more of it than glibc 2.17 has" needs_no_recent_glibc
check "without libunwind they work with one frame, and say so once" works_without_libunwind
check "a libunwind that is cut short is not used" survives_a_cut_libunwind
for level in fast full; do
    check "at $level, stacks and paths need no system call beyond the manual's" names_modules_in_a_sandbox $level
done
finish
