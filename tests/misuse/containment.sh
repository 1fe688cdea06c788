#!/usr/bin/env bash
# After a failed check the damage is contained, and the program can go on.
# shellcheck source=../support/tap.sh
. "$SOURCE_DIR/tests/support/tap.sh"

# plays PROGRAM-AND-SCENE REPORTS SETTING...
plays() {
    local words
    read -ra words <<<"$1"
    expect_status 0 env LD_PRELOAD="$LIBMCHECK" "${@:3}" timeout 100 "$BUILD_DIR/tests/misuse/${words[0]}" "${words[@]:1}"
    expect_equal "$(grep -c '^SUMMARY' err)" "$2"
}

counts_repeats() {
    plays "survivor for-ever" 1 "$@"
    expect_match err 'was seen 100000 times in all'
}

runs_the_handler() {
    plays "survivor abort-handler" 1 "$@"
    expect_match out '^the handler saw '
}

reports_with_no_memory_left() {
    plays "survivor no-memory" 2 "$@"
    sed -n '/heap-buffer-underflow on/,$p' err >second
    expect_match second '#1 0x[0-9a-f]+ \(.*survivor\+0x'
    expect_match second 'before the 5000-byte block'
}

for level in fast full; do
    on=(MALLOC_CHECK_=1 "MCHECK_OPTIONS=level=$level:sample_rate=0:guard_effort=0")
    check "$level: eight threads avoid a corrupt arena, and keep their blocks" plays "survivor eight-threads" 1 "${on[@]}"
    check "$level: with every arena corrupt, mappings serve" plays "survivor every-arena" 2 MALLOC_ARENA_MAX=1 "${on[@]}"
    check "$level: 100,000 overflows take bounded memory, and are counted" counts_repeats "${on[@]}"
    check "$level: a SIGABRT handler can allocate" runs_the_handler "${on[1]}"
    check "$level: of two racing frees, exactly one is reported" plays "survivor racing-frees" 1 "${on[@]}"
    check "$level: reports allocate nothing" plays counting 4 "${on[@]}"
    check "$level: a report needs no memory" reports_with_no_memory_left "${on[@]}"
done
finish
