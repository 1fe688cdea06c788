#!/bin/bash
# heapward explain, on every kind of address.
# shellcheck source=tests/cores/subject.sh
. "$SOURCE_DIR/tests/cores/subject.sh"

blocks() {
    local allocator=$1
    shift
    make_core core "$@" "$SUBJECT" abort >facts
    ask explain core "$(fact user 9)"
    expect_json out ".allocator == \"$allocator\" and .where == \"block\" and .block.address == \"$(fact user)\" and .offset == 9"
    expect_json out '[.contents[].points_to] | .[0] == "live 40-byte block" and (.[1] | test("Grace Hopper")) and .[2] == "rest"'
    ask explain core "$(fact user -1)"
    expect_json out ".where == \"near-block\" and .block.address == \"$(fact user)\" and .offset == -1"
    ask explain core "$(fact user 40)"
    expect_json out ".where == \"near-block\" and .block.address == \"$(fact user)\" and .offset == 40"
    expect_json out '.description | test("0 bytes after the live 40-byte block")'
    ask explain core "$(fact freed 199)" --length 32
    expect_json out ".block.state == \"free\" and .contents[0].address == \"$(fact freed 176)\""

    expect_status 0 "$HEAPWARD" explain core "$(fact name)"
    expect_match out '^  > 0x[0-9a-f]+ +\+0  41 64 61 20 4c 6f 76 65  \|Ada Love\|$'
    expect_no_match out $'\033'
}

origins() {
    make_core core LD_PRELOAD="$LIBMCHECK" "$SUBJECT" abort >facts
    ask explain core "$(fact user)"
    expect_json out '.block.allocated_at[0].function == "add_user"'
    expect_status 0 "$HEAPWARD" explain core "$(fact freed)"
    expect_match out '^freed here:'
    expect_match out 'in announce .*subject.c'
}

other_places() {
    make_core core "$SUBJECT" abort >facts
    ask explain core "$(fact local)"
    expect_json out ".where == \"stack\" and .block == null and .frame.function == \"main\" and .thread == $(jq .pid facts)"
    ask explain core "$(fact table 24)"
    expect_json out '.where == "global" and .symbol.name == "table" and .symbol.size == 128 and .offset == 24'
    ask explain core "$(fact code 1)"
    expect_json out '.where == "code" and .frame.function == "add_user" and .frame.line > 0'
    expect_status 0 "$HEAPWARD" explain core "$(fact motto)"
    expect_match out '\|kept in \|'
    ask explain core "$(fact protected)"
    expect_json out '.where == "mapping" and .mapping.permissions == "---"'
    expect_status 0 "$HEAPWARD" explain core "$(fact excluded)"
    expect_match out 'not dumped'
    for address in 0 18 0xffffffffffffffff; do
        ask explain core "$address"
        expect_json out '.where == "unmapped" and .block == null and .contents == []'
    done

    for address in main 0x 0x10000000000000000; do
        expect_status 2 "$HEAPWARD" explain core "$address"
        expect_match err "not an address"
    done
    expect_status 2 "$HEAPWARD" explain core 0 --length -1
}

stack_overflow() {
    (ulimit -s 256 && make_core core "$SUBJECT" overflow-stack >facts)
    expect_status 0 "$HEAPWARD" dump core
    ask explain core "$(grep SIGSEGV out | grep -Eo '0x[0-9a-f]+')"
    expect_json out '.where == "stack" and (.description | test("past the end of the stack"))'
}

check "in and around glibc's blocks" blocks glibc
check "in and around libmcheck's blocks" blocks libmcheck LD_PRELOAD="$LIBMCHECK"
check "libmcheck's blocks say where they came from" origins
check "stacks, globals, code, mappings and nothing" other_places
check "the fault address of a stack overflow" stack_overflow
finish
