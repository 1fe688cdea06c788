#!/usr/bin/env bash
# What all commands share: help, suggestions, the manual and completion.
# shellcheck source=tests/support/tap.sh
. "$SOURCE_DIR/tests/support/tap.sh"

commands() {
    "$HEAPWARD" --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p'
}

documents_everything() {
    commands >names
    expect_match names '^replay$'
    for command in $(<names); do
        expect_status 0 "$HEAPWARD" help "$command"
        expect_match out "^  .*heapward $command "
        expect_match "$SOURCE_DIR/man/heapward.1" "heapward-$command "
        sed 's/\\-/-/g' "$SOURCE_DIR/man/heapward-$command.1" >page
        sed -nE 's/^  (-[a-z], )?(--[a-z-]+).*/\2/p' out | grep -v '^--help' >flags
        while read -r flag; do
            expect_match page "$flag([^a-z-]|$)"
        done <flags
    done
}

suggests() {
    expect_status 2 "$HEAPWARD" symbolise
    expect_match err "did you mean 'symbolize'"
    expect_status 2 "$HEAPWARD" rnu
    expect_match err "did you mean 'run'"
    expect_status 2 "$HEAPWARD" $'frobnicate\e[2J'
    expect_equal "$(cat err)" "heapward: 'frobnicate\\x1b[2J' is not a command; see 'heapward --help'"
    expect_status 2 "$HEAPWARD"
    expect_status 0 "$HEAPWARD" --version
    expect_match out '^heapward [0-9.]+$'
}

notices_full_disk() {
    expect_status 2 sh -c "'$HEAPWARD' --help >/dev/full"
    expect_match err 'cannot write to standard output'
}

# offers WORD...: the last is the one being typed.
offers() {
    COMP_WORDS=("$HEAPWARD" "$@")
    COMP_CWORD=$#
    COMPREPLY=()
    _heapward
    echo "${COMPREPLY[*]}"
}

completes() {
    # shellcheck source=completion/heapward
    . "$SOURCE_DIR/completion/heapward"
    expect_equal "$(offers sy)" symbolize
    expect_equal "$(offers help sy)" symbolize
    expect_equal "$(offers run --le)" "--level --leaks"
    expect_equal "$(offers run --level f)" "fast full"
    expect_equal "$(offers run --level = g)" guard
    expect_equal "$(offers run --report ju)" junit:
    expect_equal "$(offers run -- make --le)" ""
}

check "every command has examples, and every flag is in its manual page" documents_everything
check "a mistyped command gets a suggestion" suggests
check "output that could not be written is an error" notices_full_disk
check "bash completes commands, flags and values" completes
finish
