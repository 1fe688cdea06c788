#!/usr/bin/env bash
# The public API, in programs that are linked to an installed libmcheck in each of the three ways.
# shellcheck source=tests/package/support.sh
. "$SOURCE_DIR/tests/package/support.sh"

PREFIX=$SCRATCH/prefix
export PKG_CONFIG_PATH=$PREFIX/lib/pkgconfig${PKG_CONFIG_PATH:+:$PKG_CONFIG_PATH}
unset PKG_CONFIG_SYSROOT_DIR
read -ra cc <<<"$CC ${LDFLAGS:-}"
read -ra cxx <<<"$CXX ${LDFLAGS:-}"
strict=(-g -O1 -Wall -Wextra -Wshadow -Werror -Wno-unused-parameter -Wno-unused-command-line-argument)

# link_flags shared|archive|static
link_flags() {
    case $1 in
    shared) pkg-config --libs libmcheck ;;
    archive) pkg-config --libs libmcheck-static ;;
    static) echo "-static $(pkg-config --static --libs libmcheck-static)" ;;
    esac
}

installs_and_compiles() {
    local flags
    make_under "$PREFIX" '' install
    read -ra flags < <(pkg-config --cflags libmcheck)
    "${cc[@]}" "${strict[@]}" "${flags[@]}" -D_GNU_SOURCE -fno-builtin -c -o "$SCRATCH/scenes.o" \
        "$SOURCE_DIR/tests/package/scenes.c"
    "${cxx[@]}" "${strict[@]}" "${flags[@]}" -c -o "$SCRATCH/objects.o" "$SOURCE_DIR/tests/package/objects.cc"
    "${cxx[@]}" -g "${flags[@]}" -DOWN_OPERATORS -c -o "$SCRATCH/own.o" "$SOURCE_DIR/tests/package/objects.cc"
    echo '#include <heapward/mcheck.h>' >header.c
    "${cc[@]}" "${strict[@]}" "${flags[@]}" -std=c99 -pedantic -fsyntax-only header.c
    "${cxx[@]}" "${strict[@]}" "${flags[@]}" -std=c++98 -pedantic -fsyntax-only -x c++ header.c
}

links() {
    local flags
    read -ra flags < <(link_flags "$1")
    "${cc[@]}" -o "$SCRATCH/scenes-$1" "$SCRATCH/scenes.o" "${flags[@]}" -pthread
    "${cxx[@]}" -o "$SCRATCH/objects-$1" "$SCRATCH/objects.o" "${flags[@]}"
    "${cxx[@]}" -o "$SCRATCH/own-$1" "$SCRATCH/own.o" "${flags[@]}"
}

# plays WAY SCENE LEVEL...
plays() {
    local level
    for level in "${@:3}"; do
        MCHECK_OPTIONS=level=$level expect_status 0 "$SCRATCH/scenes-$1" "$2"
    done
}

stops_errors() {
    MCHECK_OPTIONS=level=full expect_status 23 "$SCRATCH/scenes-$1" overflow
    expect_match err 'ERROR: libmcheck: heap-buffer-overflow'
    expect_match err "#2 .*scenes-$1"
    MCHECK_OPTIONS=level=guard expect_status 23 "$SCRATCH/scenes-$1" use_after_free
    expect_match err 'heap-use-after-free'
    expect_match err 'found at the access'
}

serves_cxx() {
    expect_status 0 "$SCRATCH/objects-$1"
    expect_status 0 "$SCRATCH/own-$1"
    expect_status 42 "$SCRATCH/objects-$1" mismatch
    expect_match err 'alloc-dealloc-mismatch'
}

environment_overrides_defaults() {
    MCHECK_OPTIONS=exitcode=9 expect_status 9 "$SCRATCH/objects-$1" mismatch
    MCHECK_OPTIONS=level=fast expect_status 0 "$SCRATCH/objects-$1" mismatch
}

is_linked_without_a_call() {
    local flags
    read -ra flags < <(link_flags "$1")
    echo 'const char mcheck_default_options[] = "levle=full"; int main(void) { return 0; }' >empty.c
    "${cc[@]}" -Wl,--as-needed -o empty empty.c "${flags[@]}"
    expect_status 1 ./empty
    expect_match err "^libmcheck: mcheck_default_options: .*'levle'.*'level'"
}

opens_no_descriptor() {
    local flags
    read -ra flags < <(link_flags "$1")
    echo 'int dup(int); void *malloc(); int main(void) { return malloc(1) ? dup(2) : 0; }' >lowest.c
    "${cc[@]}" -w -fno-builtin -o lowest lowest.c "${flags[@]}"
    MCHECK_OPTIONS=level=full expect_status 3 ./lowest 3>&- 4>&-
}

runs_under_heapward() {
    needs_the_cli
    expect_status 0 "$PREFIX/bin/heapward" run -- "$SCRATCH/scenes-$1" walk
    expect_no_match err 'not checked|unchecked'
    expect_status 23 "$PREFIX/bin/heapward" run --report json:run.json -- "$SCRATCH/scenes-$1" overflow
    expect_json run.json '.processes == 1 and [.findings[].kind] == ["heap-buffer-overflow"]'
}

versions_only_our_own() {
    readelf -W --dynamic --dyn-syms "$LIBMCHECK" >symbols
    expect_match symbols 'SONAME.*\[libmcheck\.so\.1\]'
    expect_same "$(awk '$7 != "UND" && $8 ~ /@/ { print $8 }' symbols | sort)" \
        "$(public_functions | sed 's/$/@@LIBMCHECK_1/' | sort)"
    expect_match symbols ' malloc$'
}

archive_exports_no_more() {
    readelf -W --dyn-syms "$LIBMCHECK" | awk '$7 != "UND" { sub(/@.*/, "", $8); print $8 }' | sort >shared
    readelf -W --syms "$PREFIX/lib/heapward/libmcheck.a" |
        awk '$7 != "UND" && $5 ~ /GLOBAL|WEAK/ && $6 == "DEFAULT" { print $8 }' | sort >archived
    expect_match archived '^malloc$'
    expect_equal "$(comm -13 shared archived)" ""
    expect_equal "$(readelf -W --syms "$PREFIX/lib/heapward/libmcheck.a" | awk '$7 != "UND" && $5 == "GLOBAL"')" ""
}

check "the header compiles from its installed place, as C99 and C++98" installs_and_compiles
check "the shared library has a SONAME, and versions on exactly the header's functions" versions_only_our_own
check "the archive exports no internal name" archive_exports_no_more
for way in shared archive static; do
    check "$way: programs link with pkg-config's flags" links $way
    for scene in find struct_sizes walk contexts both_callbacks callback_declines forwarding \
        leaks callback_data_is_no_leak; do
        check "$way: $scene" plays $way $scene fast full guard
    done
    check "$way: verify" plays $way verify fast:sample_rate=0 full:guard_effort=0
    check "$way: verify, on a guarded block" plays $way verify_guarded full guard
    check "$way: questions are safe beside busy threads and fork" plays $way beside_threads fast
    check "$way: errors are stopped, with whole stacks" stops_errors $way
    check "$way: C++ has exceptions, pairing checks and its own operators" serves_cxx $way
    check "$way: MCHECK_OPTIONS overrides the compiled defaults" environment_overrides_defaults $way
    check "$way: a program that never calls malloc has the library, and its bad defaults are refused" \
        is_linked_without_a_call $way
    check "$way: heapward run checks the program once" runs_under_heapward $way
    check "$way: libunwind keeps no descriptor" opens_no_descriptor $way
done
finish
