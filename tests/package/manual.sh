#!/usr/bin/env bash
# The manual, in step with the product.  Commands and their flags are checked in cli/commands.sh.
# shellcheck source=tests/package/support.sh
. "$SOURCE_DIR/tests/package/support.sh"

MAN=$SOURCE_DIR/man

# tags PAGE SECTION: the first word of each tagged paragraph there.
tags() {
    sed -n "/^\.SH \"\?$2/,/^\.SH/p" "$MAN/$1" | sed -n '/^\.T[PQ]/{n;s/^\.[A-Z]* "\?\([A-Za-z_]*\).*/\1/p}' | sort
}

lists_mcheck_options() {
    expect_same "$(tags libmcheck.7 OPTIONS)" \
        "$(sed -nE 's/^(FLAG|NUMBER|CHOICE|TEXT)\(([a-z_]+),.*/\2/p' "$SOURCE_DIR/libmcheck/options/options.def" | sort)"
}

gives_the_defaults() {
    local name value
    env LD_PRELOAD="$LIBMCHECK" MCHECK_OPTIONS=help=1 true 2>help
    sed -n '/^\.SH OPTIONS/,/^\.SH/s/^\.BR \([a-z_]*\) " (\([a-z0-9]*\)\()\| at fast\).*/\1 \2/p' "$MAN/libmcheck.7" |
        grep -vE '^(help|log_path) ' >defaults
    expect_match defaults '^exitcode 23$'
    while read -r name value; do
        expect_match help "\b$name ?= ?$value\b"
    done <defaults
}

lists_mtrace_options() {
    env LD_PRELOAD="$LIBMTRACE" MTRACE_OPTIONS=help=1:output=trace true 2>help
    sed -nE 's/^ +([a-z_]+) ?=.*/\1/p' help >names
    expect_match names '^sample_bytes$'
    while read -r name; do
        expect_match "$MAN/libmtrace.7" "^\.B[IR]? $name\b"
    done <names
}

lists_switches_and_probes() {
    expect_same "$(tags libmcheck.7 GLIBC)" \
        "$(grep -oE '"MALLOC_[A-Z_]+"' "$SOURCE_DIR/libmcheck/options/glibc.c" | tr -d '"' | sort)"
    expect_same "$(tags libmcheck.7 PROBES)" \
        "$(grep -rhoE --include='*.c' 'PROBE\([a-z_]+' "$SOURCE_DIR/libmcheck" | cut -d'(' -f2 | sort -u)"
}

explains_every_kind() {
    expect_same "$(sed -n 's/^\.SS //p' "$MAN/libmcheck-findings.7" | sort)" \
        "$(sed -nE '/^#define LIBRARY_KINDS/,/^$/s/^ *KIND\([A-Z_]+, "([a-z-]+)".*/\1/p' \
            "$SOURCE_DIR/libmcheck/format/findings.def" | sort)"
}

covers_every_function() {
    local name
    expect_same "$(sed -n '/^\.SH NAME/,/^\.SH/p' "$MAN"/mcheck_*.3 | grep -oE 'mcheck_[a-z_]+' | sort)" \
        "$({ public_functions && echo mcheck_default_options; } | sort)"
    # Less the operators and libc's internal names, which are described as groups.
    readelf -W --dyn-syms "$LIBMCHECK" | awk '$4 == "FUNC" && $7 != "UND" && $8 !~ /^_[_Z]|@/ { print $8 }' >names
    expect_match names '^malloc$'
    cat "$MAN"/libmcheck-*.3 >pages
    while read -r name; do
        expect_match pages "^\.B.* $name\b"
    done <names
}

refers_to_pages_that_exist() {
    local name section
    sed 's/\\-/-/g' "$MAN"/*.[1-8] |
        sed -nE 's/^\.BR ((heapward|libmcheck|libmtrace|mcheck_)[a-z_-]*) \(([1-8])\).*/\1 \3/p' | sort -u >references
    expect_match references '^libmcheck 7$'
    while read -r name section; do
        [ -f "$MAN/$name.$section" ] || public_functions | grep -qx "$name" || fail "there is no $name($section)"
    done <references
    for name in "$MAN"/*.[1-8]; do
        expect_match "$BUILD_DIR/Makefile" "man/${name##*/}"
    done
}

check "libmcheck(7) lists exactly the options" lists_mcheck_options
check "libmcheck(7) gives their true defaults" gives_the_defaults
check "libmtrace(7) lists every option" lists_mtrace_options
check "libmcheck(7) lists exactly glibc's switches and the probes" lists_switches_and_probes
check "libmcheck-findings(7) explains exactly the kinds" explains_every_kind
check "every exported function is in a page" covers_every_function
check "every page that is referred to exists, and every page is installed" refers_to_pages_that_exist
finish
