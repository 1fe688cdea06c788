#!/usr/bin/env bash
# The suppression files of LeakSanitizer and Valgrind.  With COMPARE_WITH_VALGRIND set, Valgrind itself must
# agree about each entry, which takes about a second for each.
# shellcheck source=tests/suppressions/support.sh
. "$SOURCE_DIR/tests/suppressions/support.sh"

takes_indirect_leaks_along() {
    echo leak:vendor_ >known
    reported known '[]' "$BUGS" held
    reported known '[7, 32]' "$BUGS" held own-holder
    echo leak:make_name >known
    reported known '[32]' "$BUGS" own-holder
}

matches_the_allocator() {
    echo 'leak:^calloc$' >known
    reported known '[11]' "$BUGS" zeroed first
}

matches_deep_frames() {
    echo leak:vendor_deep >known
    reported known '[]' "$BUGS" deep
}

library_takes_indirect_leaks_along() {
    echo 'void *malloc(); void *hold(void *held) { void **holder = malloc(32); *holder = held; return holder; }' |
        compile libvendor.so -x c - -fno-builtin -shared -fPIC
    sed 's/sink = make_holder(held)/void *hold(); sink = hold(held)/' "$HERE/bugs.c" >bugs.c
    compile program bugs.c -fno-builtin "$PWD/libvendor.so"
    printf '{\n x\n Memcheck:Leak\n fun:f\n}\nleak:libvendor.so\n' >known
    export MCHECK_OPTIONS=level=full:detect_leaks=1:suppressions=known
    expect_status 0 env LD_PRELOAD="$LIBMCHECK" ./program held
    expect_status 23 env LD_PRELOAD="$LIBMCHECK" ./program held own-holder
    expect_equal "$(grep -c ERROR err)" 2
}

# entry hides|spares COMMAND KIND LINE...
entry() {
    local status=23 command
    [ "$1" = spares ] || status=0
    read -ra command <<<"$2"
    printf '%s\n' '# a comment' '{' '   a name: with a colon' "${@:3}" '}' >entry.supp
    cat others >>entry.supp 2>/dev/null || true
    echo "$*"
    run_json $status --leaks --level "${LEVEL:-full}" --suppressions entry.supp -- "${command[@]}"
    [ -z "${COMPARE_WITH_VALGRIND:-}" ] ||
        expect_status $status valgrind --leak-check=full --error-exitcode=23 --suppressions=entry.supp "${command[@]}"
}

frames_match_in_order() {
    local old="$BUGS old"
    entry hides "$old" Memcheck:Leak fun:malloc fun:xmalloc fun:xstrdup fun:old_code fun:main 'fun:(below main)'
    entry spares "$old new" Memcheck:Leak fun:malloc fun:xmalloc fun:xstrdup fun:old_code
    entry spares "$old" Memcheck:Leak fun:xmalloc
    entry spares "$old" Memcheck:Leak fun:malloc fun:xstrdup
    entry spares "$old" Memcheck:Leak fun:malloc fun:xmall
    entry hides "$old" Memcheck:Leak ... 'fun:x*' fun:old_code ...
    entry hides "$old" Memcheck:Leak 'fun:*alloc' 'fun:*' ... 'fun:?strdup'
    entry spares "$old" Memcheck:Leak ... fun:old_code fun:xstrdup
    entry hides "$old" Memcheck:Leak 'obj:*/vgpreload_memcheck*.so' 'obj:*/bugs' src:bugs.c
    entry spares "$old" Memcheck:Leak fun:malloc obj:bugs
    entry hides "$old" Memcheck:Leak fun:malloc "src:bugs.c:$(grep -n 'malloc(size);' "$HERE/bugs.c" | cut -d: -f1)"
    entry spares "$old" Memcheck:Leak fun:malloc src:bugs.c:1
    entry hides "$BUGS zeroed" Memcheck:Leak fun:calloc fun:several
    entry spares "$BUGS first" Memcheck:Leak fun:calloc fun:several
    entry hides "$BUGS copy" Memcheck:Leak fun:malloc fun:strdup fun:several
    entry hides "$BUGS copy" Memcheck:Leak fun:malloc 'obj:/usr/lib*/libc.so*' ... fun:several
}

kinds_are_kept_apart() {
    entry hides "$BUGS held" Memcheck:Leak 'match-leak-kinds: definite' ... fun:vendor_cache
    entry spares "$BUGS held" Memcheck:Leak 'match-leak-kinds: indirect,possible,reachable' ... fun:main
    entry hides "$BUGS old" Addrcheck,Memcheck:Leak 'match-leak-kinds: all' ... fun:main
    entry spares "$BUGS old" Helgrind:Race ... fun:main
    entry spares "$BUGS twice" Memcheck:Param 'write(buf)' ... fun:main
    entry hides "$BUGS twice" Memcheck:Free fun:free fun:release fun:release_twice
    entry spares "$BUGS twice" Memcheck:Leak ... fun:main
    LEVEL=guard entry hides "$BUGS read-freed" Memcheck:Addr1 fun:read_freed fun:main
    LEVEL=guard entry spares "$BUGS read-freed" Memcheck:Addr1 fun:main
}

copies_and_sizes_are_matched() {
    compile program -x c++ - -fno-builtin -lstdc++ <<'END'
#include <cstring>
#include <new>
extern "C" void shift(char *text) { memcpy(text, text + 1, 8); }
extern "C" void shrink(char *block) { operator delete(block, 8); }
extern "C" void spill(char *text) { memcpy(text, "twenty-six letters and more", 26); }
int main(int count, char **words) {
    char *text = (char *)memset(operator new(24), 0, 24);
    (count == 1 ? shift : strcmp(words[1], "spill") ? shrink : spill)(text);
    if (count == 1 || !strcmp(words[1], "spill")) operator delete(text);
}
END
    entry hides './program spill' Memcheck:Addr2 fun:memmove fun:spill
    COMPARE_WITH_VALGRIND= # Debian's knows no SizeMismatch, and takes memcpy for memmove
    entry hides ./program Memcheck:Overlap fun:memcpy@GLIBC_2.2.5 fun:shift fun:main
    entry spares ./program Memcheck:Overlap fun:strcpy fun:shift
    entry spares ./program Memcheck:Addr1 ... fun:main
    entry hides './program size' Memcheck:SizeMismatch fun:_ZdlPvm fun:shrink fun:main
    entry spares './program size' Memcheck:Free ... fun:main
}

# The program follows a pointer that it never set.  The shell hides its death, which is then listed as a crash.
unset_values_are_matched() {
    echo 'void *malloc(); int follow(int **p) { return **p; } int main() { return follow(malloc(8)); }' >unset.c
    compile unset unset.c -fno-builtin
    printf '#!/bin/sh\n./unset\nexit 0\n' >suite
    chmod +x suite
    COMPARE_WITH_VALGRIND= # it would also report the wild read
    entry hides ./suite Memcheck:Value8 fun:follow fun:main
    expect_json report '[.suppressed[].kind, .crashes[].signal] == ["use-of-uninitialized-value", "SIGSEGV"]'
    entry hides ./suite Memcheck:Cond ... fun:main
    entry spares ./suite Memcheck:Value8 fun:main
    entry spares ./suite Memcheck:Addr4 fun:follow
}

names_are_mangled() {
    printf '{\nx\nMemcheck:Leak\nfun:_Znwm\n...\nfun:main\n}\n' >others
    compile_objects objects -O0
    entry hides ./objects Memcheck:Leak fun:_Znam fun:make_array fun:_ZN3app5plainEv fun:main
    entry spares ./objects Memcheck:Leak fun:_Znam fun:_ZN3app5plainEv
    entry spares ./objects Memcheck:Leak fun:malloc ... 'fun:*plain*'
}

bad_entries_are_named() {
    for lines in 'x\nMemcheck:Leak\nfun:f' 'x\nMemcheck:Leak\nfn:f\n}' 'x\nLeak\n}' 'x\nMemcheck:Leak\n...\n}' \
        'x\nMemcheck:Leak\nmatch-leak-kinds: some\nfun:f\n}'; do
        printf '\n{\n%b\n' "$lines" >bad
        expect_status 125 "$HEAPWARD" run --suppressions bad -- true
        expect_match err "bad:2: .*(entry|Valgrind|'}')"
    done
}

debians_files_load() {
    need valgrind
    for file in /usr/lib/valgrind/*.supp /usr/libexec/valgrind/*.supp; do
        reported "$file" '[4]' "$BUGS" old
        expect_json report '.unused_suppressions == []'
    done
}

check "a leak: line also covers what only its blocks hold" takes_indirect_leaks_along
check "and so it does in the library alone" library_takes_indirect_leaks_along
check "a leak: line may name the function that allocated" matches_the_allocator
check "a leak: line matches 27 frames up" matches_deep_frames
check "Valgrind's frames match in order, from the allocator's" frames_match_in_order
check "Valgrind's kinds are kept apart, or passed over" kinds_are_kept_apart
check "Valgrind's entries for overlaps and sizes match" copies_and_sizes_are_matched
check "and those for uninitialised values" unset_values_are_matched
check "Valgrind's names are mangled, unless inlined" names_are_mangled
check "a bad entry is named by its line" bad_entries_are_named
check "the files that Debian has for Valgrind load" debians_files_load
finish
