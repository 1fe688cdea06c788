#!/usr/bin/env bash
# A module's own operators raise no mismatch, and the program's true mismatches are still found beside them.
# shellcheck source=../support/tap.sh
. "$SOURCE_DIR/tests/support/tap.sh"

read -ra compiler <<<"$CXX"
readonly HERE=$SOURCE_DIR/tests/loading
readonly HIDDEN=(-static-libstdc++ '-Wl,--exclude-libs,ALL')

build_library() {
    "${compiler[@]}" -O2 -w -s -shared -fPIC "$HERE/library.cc" -o library.so -Wl,--no-as-needed "$@"
}

# build_host [-DADDS] [LINKER FLAG...]
build_host() {
    local object=$SCRATCH/host.o define=()
    [ "${1:-}" != -DADDS ] || object=$SCRATCH/adding_host.o define=(-DADDS)
    [ -e "$object" ] ||
        "${compiler[@]}" -w -fno-builtin -I"$SOURCE_DIR" "${define[@]}" -c "$HERE/host.cc" -o "$object"
    "${compiler[@]}" "$object" -o host -Wl,--no-as-needed "$@" -ldl
}

checked() {
    LD_PRELOAD=$LIBMCHECK MCHECK_OPTIONS=level=full ./host "$@"
}

passes() {
    for scene; do
        expect_status 0 ./host "$scene"
        expect_status 0 checked "$scene"
        expect_no_match err .
        expect_status 0 env LD_PRELOAD="$LIBMTRACE" ./host "$scene"
    done
}

finds() {
    for scene; do
        expect_status 134 checked "$scene"
        expect_match err 'libmcheck: (alloc-dealloc|free-size)-mismatch'
    done
}

finds_true_ones() {
    finds malloc-delete strdup-delete new-free array-delete wrong-size
}

opened_library() {
    build_library "$@"
    build_host
    passes trade deepbind unload
    finds_true_ones
}

linked_library() {
    build_library "$@"
    build_host ./library.so
    passes trade
    finds_true_ones
}

hidden_replacement() {
    echo '{ global: *_object; live_blocks; local: *; };' >library.map
    opened_library -DREPLACES=0 -Wl,--version-script=library.map "$@"
}

added_forms() {
    build_library -DADDS "$@"
    build_host -DADDS ./library.so
    passes trade
    finds_true_ones
}

replacement() {
    build_library "$@"
    build_host ./library.so
    passes count
}

plain_replacement() {
    replacement -DREPLACES=0 "$@"
    passes trade
    finds_true_ones
}

runtime_hidden_in_program() {
    build_library
    build_host "${HIDDEN[@]}" -s
    passes trade
}

ordinary_library() {
    build_library -DFREES
    build_host
    finds library-frees
}

check "a linked library with a hidden, stripped runtime" linked_library "${HIDDEN[@]}"
check "a plugin with one" opened_library "${HIDDEN[@]}"
check "a plugin whose static runtime is bound by -Bsymbolic" opened_library -static-libstdc++ -Wl,-Bsymbolic
check "a program with a hidden runtime" runtime_hidden_in_program
check "a plugin that hides its replacements" hidden_replacement
check "and leaves out the sized delete" hidden_replacement -DUNSIZED
check "a plugin that exports its replacements" opened_library -DREPLACES=0
check "and binds them by -Bsymbolic" opened_library -DREPLACES=0 -Wl,-Bsymbolic
check "a library that adds forms of new" added_forms
check "and is not optimised" added_forms -O0
check "a library's replacements serve the whole program" replacement -DREPLACES=16
check "also under -Bsymbolic" replacement -DREPLACES=16 -DUNSIZED -Wl,-Bsymbolic
check "and their pairing is checked, if they add no header" plain_replacement
check "also under -Bsymbolic, and with no sized delete" plain_replacement -DUNSIZED -Wl,-Bsymbolic
check "an ordinary library gets no excuse" ordinary_library
finish
