#!/usr/bin/env bash
# Programs that cannot load our libraries run under `run` and `trace` as they do without them.
# shellcheck source=../support/tap.sh
. "$SOURCE_DIR/tests/support/tap.sh"

read -ra cc <<<"$CC"

# build_spawner COMPILER NAME: a program that runs its arguments, if any, by posix_spawn.
build_spawner() {
    "$1" -x c - -o "$2" <<'END'
#include <spawn.h>
#include <sys/wait.h>
int main(int count, char **words, char **environment)
{
    int child, status = 0;
    if (count > 1 && (posix_spawn(&child, words[1], 0, 0, words + 1, environment) || wait(&status) < 0))
        return 1;
    return status != 0;
}
END
}

# is_unharmed COMMAND...
is_unharmed() {
    expect_status 0 "$HEAPWARD" run --report json:report -- "$@"
    expect_no_match err 'ld\.so|Error (loading|relocating)'
    expect_status 0 "$HEAPWARD" trace -o trace -- "$@"
    expect_no_match err 'ld\.so|Error (loading|relocating)'
}

musl_child() {
    need musl-gcc
    build_spawner musl-gcc on_musl
    build_spawner "${cc[0]}" on_glibc
    is_unharmed sh -c './on_musl; exit $?'
    expect_json report '[.unchecked[].program | test("on_musl")] == [true]'
    is_unharmed ./on_glibc ./on_musl
}

child_of_musl_is_checked() {
    need musl-gcc
    build_spawner musl-gcc on_musl
    echo 'void *malloc(); int main(void) { return !malloc(77); }' | "${cc[@]}" -w -fno-builtin -x c - -o leaky
    expect_status 23 "$HEAPWARD" run --leaks --report json:report -- ./on_musl ./leaky
    expect_json report '[.findings[].kind] == ["memory-leak"]'
    expect_status 0 "$HEAPWARD" trace -o trace -- ./on_musl ./leaky
    "$HEAPWARD" profile trace >summary
    expect_match summary leaky
}

child_of_32_bits() {
    [ -e "${LIBMCHECK%/*}/i686" ] || skip "not x86-64"
    [ -e /lib/ld-linux.so.2 ] || lacks "no 32-bit loader"
    # shellcheck disable=SC2016 # the assembler's
    echo '.globl _start; _start: mov $1, %eax; xor %ebx, %ebx; int $0x80' |
        "${cc[@]}" -m32 -pie -nostdlib -x assembler - -o narrow
    ./narrow || skip "this kernel runs no 32-bit programs"
    is_unharmed sh -c './narrow; exit $?'
}

survives_expansion() {
    # shellcheck disable=SC2016 # the inner shell's
    expect_status 0 "$HEAPWARD" run --report json:report -- sh -c 'eval "LD_PRELOAD=$LD_PRELOAD /bin/true"; exit $?'
    expect_json report '.processes == 2 and .unchecked == []'
}

says_once_that_libunwind_is_missing() {
    local processor
    processor=$("${cc[0]}" -dumpmachine)
    echo broken >"libunwind-${processor%%-*}.so.8"
    for command in run 'trace -o trace'; do
        # shellcheck disable=SC2086 # a command and its flag
        LD_LIBRARY_PATH=$PWD expect_status 0 "$HEAPWARD" $command -- sh -c '/bin/true; /bin/true; exit'
        expect_equal "$(grep -c 'libunwind cannot be loaded' err)" 1
    done
}

check "a musl child is unharmed, and named" musl_child
check "a musl command's own glibc child is checked and traced" child_of_musl_is_checked
check "a 32-bit child hears nothing from its loader" child_of_32_bits
check "LD_PRELOAD survives being expanded by a shell" survives_expansion
check "a missing libunwind is mentioned once, however many processes run" says_once_that_libunwind_is_missing
finish
