#!/usr/bin/env bash
# The shape of the code: includes point one way, and libmcheck.so touches only the symbols on its lists.
# shellcheck source=../support/tap.sh
. "$SOURCE_DIR/tests/support/tap.sh"

# A folder may include its own headers, and those of any folder after it on a line.
LAYERS="$(echo libmcheck/{api,interpose,process,deep,leaks,report,options,include,alloc,cache,guard,arena,pages,format,rt})
libmtrace libmcheck/rt
cli/cmd cli/output cli/triage cli/run cli/analysis cli/trace cli/heaps cli/target cli/model cli/base libmcheck/format libmcheck/rt
cli/trace libmtrace"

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

# A module is a source file and the header of the same name.  tsort fails on a circle, and names its members.
modules_form_no_circle() {
    (cd "$SOURCE_DIR" && grep -rE --include='*.[ch]' '^#include "' libmcheck libmtrace cli) >includes
    sed -E 's/\.[ch]:#include "(.*)\.[a-z]+".*/ \1/' includes >pairs
    tsort pairs >order
    [ "$(wc -l <order)" -gt 100 ]
}

folders_are_not_crowded() {
    (cd "$SOURCE_DIR" && find libmcheck libmtrace cli -name '*.[ch]') | sed 's/\.[ch]$//' | sort -u >modules
    [ -s modules ]
    expect_equal "$(xargs dirname <modules | sort | uniq -c | awk '$1 > 24')" ""
}

only_os_calls_the_kernel() {
    (cd "$SOURCE_DIR" && grep -rlE --include='*.[ch]' '\b(KERNEL|kernel_call)\(' libmcheck libmtrace) >users
    expect_equal "$(sed '\|^libmcheck/rt/os/|d' users)" ""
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
check "no modules include one another in a circle" modules_form_no_circle
check "no folder has more than 24 modules" folders_are_not_crowded
check "only rt/os makes raw system calls" only_os_calls_the_kernel
check "only cli/target uses elfutils" only_target_uses_elfutils
check "in the libraries, only rt/os/machine*.h know the processor" only_machine_headers_know_the_processor
check "libmcheck.so exports exactly the listed symbols" exports_are_listed
check "libmcheck.so imports only listed symbols" imports_are_listed
finish
