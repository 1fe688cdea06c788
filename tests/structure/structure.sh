#!/usr/bin/env bash
# The shape of the code: includes point one way, and libmcheck.so touches only the symbols on its lists.
# shellcheck source=../support/tap.sh
. "$SOURCE_DIR/tests/support/tap.sh"

# A folder may include its own headers, and those of any folder after it on a line.
LAYERS='libmcheck/api libmcheck/interpose libmcheck/process libmcheck/leaks libmcheck/report libmcheck/options libmcheck/include libmcheck/heap libmcheck/format libmcheck/rt
libmtrace libmcheck/rt
cli/cmd cli/output cli/run cli/analysis cli/trace cli/heaps cli/target cli/model cli/base libmcheck/format libmcheck/rt
cli/trace libmtrace'

includes_point_one_way() {
    (cd "$SOURCE_DIR" && grep -rE --include='*.[ch]' '^#include "' libmcheck libmtrace cli) >includes
    [ "$(wc -l <includes)" -gt 100 ]
    awk -F'[:"]' -v layers="$LAYERS" '
        function folder(path, parts) {
            return split(path, parts, "/") > 2 && parts[1] != "libmtrace" ? parts[1] "/" parts[2] : parts[1]
        }
        BEGIN {
            for (line = split(layers, lines, "\n"); line > 0; line--)
                for (count = split(lines[line], names, " "); count > 0; count--)
                    for (from = 1; from <= count; from++)
                        allowed[names[from], names[count]]
        }
        $3 != "config.h" && !((folder($1), folder($3)) in allowed) { print $1 " includes " $3; wrong = 1 }
        END { exit wrong }' includes
}

only_target_uses_elfutils() {
    (cd "$SOURCE_DIR" && grep -rlE '^#include <(elfutils/|gelf|libelf|dwarf)' libmcheck libmtrace cli) >users
    expect_equal "$(sed '\|^cli/target/|d' users)" ""
}

only_machine_headers_know_the_processor() {
    (cd "$SOURCE_DIR" && grep -rlE --include='*.[ch]' '__(x86_64|aarch64)__' libmcheck libmtrace) >users
    expect_equal "$(sed '\|^libmcheck/rt/os/machine.*\.h$|d' users)" ""
}

symbols() {
    nm --dynamic "$1" "$LIBMCHECK" | awk '$(NF - 1) != "A" { sub(/@.*/, "", $NF); print $NF }' | sort -u
}

listed() {
    sed '/^#/d' "$SOURCE_DIR/tests/structure/$1" | tr -s ' ' '\n'
}

exports_are_listed() {
    diff <(symbols --defined-only) <(listed exports | sort -u)
}

imports_are_listed() {
    symbols --undefined-only >imports
    [ -s imports ]
    expect_status 1 grep -vxEf <(listed imports) imports
}

check "includes point one way" includes_point_one_way
check "only cli/target uses elfutils" only_target_uses_elfutils
check "in the libraries, only rt/os/machine*.h know the processor" only_machine_headers_know_the_processor
check "libmcheck.so exports exactly the listed symbols" exports_are_listed
check "libmcheck.so imports only listed symbols" imports_are_listed
finish
