#!/usr/bin/env bash
# heapward run: merging, suppressions, and the formats of its reports.
# shellcheck disable=SC2016 # single quotes hold scripts for another shell
# shellcheck source=tests/support/tap.sh
. "$SOURCE_DIR/tests/support/tap.sh"
# shellcheck source=tests/run/support.sh
. "$SOURCE_DIR/tests/run/support.sh"

shows_source() {
    expect_status 134 "$HEAPWARD" run -- "$SUBJECT" double-free
    expect_match err "#0 0x[0-9a-f]+ in free_twice .*subject.c:$(line_of second-free)$"
    expect_match err "$(line_of first-free) \| free\(block\);"
    expect_match err "^SUMMARY: libmcheck: double-free .*subject.c:$(line_of second-free) in free_twice$"
    expect_match err "^    $SUBJECT double-free$"
    expect_equal "$(grep -c ERROR err)" 1
}

merges_repeats() {
    run_json 23 --keep-going -- sh -c '"$SUBJECT" many-double-frees; "$SUBJECT" many-double-frees fork'
    expect_json report '[.findings[] | .count, (.commands | length)] == [20000, 2]'
}

keeps_faults_apart() {
    run_json 23 --keep-going -- "$SUBJECT" two-double-frees
    expect_json report '[.findings[].fingerprint] | length == 2 and .[0] != .[1]'
}

fingerprint_survives_rebuild() {
    run_json 23 --keep-going -- "$SUBJECT" two-double-frees overflow
    jq '[.findings[].fingerprint]' report >before
    sed 's/^{$/{\n\n/' "$SUBJECT_SOURCE" >subject.c
    compile renamed subject.c -O1
    run_json 23 --keep-going -- ./renamed two-double-frees overflow
    expect_json report "[.findings[].fingerprint] == $(cat before)"
}

suppresses_by_pattern() {
    for line in 'double-free:free_twice' 'double-free:^subject.c$' 'double-free:/subject$' '*:^free_*ce$' '*:*'; do
        echo "$line" >list
        run_json 0 --suppressions list -- "$SUBJECT" double-free
        expect_json report '.findings == [] and (.suppressed | length) == 1 and .unused_suppressions == []'
    done
    MCHECK_OPTIONS=level=fast,suppressions=list run_json 0 -- "$SUBJECT" change-folder double-free
    printf '%s\n' 'bad-free:free_twice' 'double-free:^twice' 'heap-buffer-overflow:overflow' >list
    run_json 23 --suppressions list -- "$SUBJECT" overflow double-free
    expect_json report '[.findings[].kind] == ["double-free"] and [.unused_suppressions[].line] == [1, 2]'
    expect_match err 'unused suppression at list:2: double-free:\^twice'
}

names_bad_line() {
    printf '# known\r\n\r\nleek:x\r\n' >list
    expect_status 125 "$HEAPWARD" run --suppressions list -- true
    expect_match err "list:3: unknown kind 'leek'; the kinds are leak,"
    expect_status 125 "$HEAPWARD" run --suppressions missing -- true
}

baseline_covers_only_today() {
    echo 'heap-buffer-underflow:^underflow$' >known
    run_json 23 --suppressions known --report suppressions:known -- "$SUBJECT" underflow two-double-frees
    cp known first
    run_json 0 --suppressions known --report suppressions:known -- "$SUBJECT" underflow two-double-frees
    expect_json report '(.suppressed | length) == 3'
    cmp first known
    run_json 23 --suppressions known -- "$SUBJECT" two-double-frees double-free
    expect_json report '[.findings[].stack[0].function] == ["free_twice"]'
}

library_matches_modules() {
    export MCHECK_OPTIONS=suppressions=list:detect_leaks=1
    printf '\xef\xbb\xbfdouble-free: ^subject$ \r\nleak:subject\r\nheap-buffer-overflow:libother.so' >list
    expect_status 0 env LD_PRELOAD="$LIBMCHECK" "$SUBJECT" double-free leak
    expect_equal "$(cat err)" ""
    expect_status 134 env LD_PRELOAD="$LIBMCHECK" "$SUBJECT" overflow
    printf '\nleak' >list
    if env LD_PRELOAD="$LIBMCHECK" "$SUBJECT" 2>err; then fail "a bad file was accepted"; fi
    expect_match err 'list:2: expected KIND:PATTERN'
}

reads_version_1() {
    run_json 0 --leaks --suppressions "$SOURCE_DIR/tests/run/version-1.supp" -- "$SUBJECT" leak double-free
    expect_json report '.unused_suppressions == []'
}

spares_system_tools() {
    run_json 0 --leaks -- perl -e 'print `true`'
    expect_json report '.findings == [] and .system_leaks > 0'
    run_json 23 --system-leaks -- perl -e 'print `true`'
    run_json 23 --leaks -- sh -c '"$SUBJECT" leak && echo passed'
    expect_equal "$(cat out)" passed
    expect_json report "[.findings[] | .kind, .block.allocated_at[0].line] == [\"memory-leak\", $(line_of leak)]"
}

paths_are_relative_to_repository() {
    mkdir -p .git src build
    cp "$SUBJECT_SOURCE" 'src/a b,c.c'
    cd build
    compile program '../src/a b,c.c'
    expect_status 134 "$HEAPWARD" run --report sarif:sarif --report github -- ./program double-free
    expect_match out "^::error file=src/a b%2Cc.c,line=$(line_of second-free),title=double-free::.*%0A"
    expect_json sarif ".runs[0].results[0].locations[0].physicalLocation == {
        artifactLocation: {uri: \"src/a%20b%2Cc.c\", uriBaseId: \"%SRCROOT%\"},
        region: {startLine: $(line_of second-free)}}"
    expect_json sarif '.version == "2.1.0" and (.runs[0] | [.tool.driver.rules[].id] as $rules |
        all(.results[]; (.ruleId | IN($rules[])) and .message.text and .partialFingerprints))'
}

keeps_foreign_text_harmless() {
    need xmllint
    local odd=$'<a href="x">&\'%0A]]>\e[2J\n::error::\x01\xff\xef\xbf\xbf\xc2\x9b'
    mkdir "$odd"
    cp "$SUBJECT_SOURCE" "$odd/source.c"
    compile "$odd/program" "$odd/source.c"
    objcopy --strip-debug --redefine-sym "overflow=$odd" "$odd/program" "$odd/renamed"
    expect_status 23 "$HEAPWARD" run --report json:json --report junit:junit --report sarif:sarif --report github:github \
        --report suppressions:baseline -- sh -c '"$1/program" double-free -- "$1"; "$1/renamed" overflow' sh "$odd"
    for file in err json junit sarif github baseline; do
        iconv -f UTF-8 -t UTF-8 "$file" >/dev/null
        expect_no_match "$file" '[[:cntrl:]]'
    done
    expect_equal "$(xmllint --xpath 'concat(count(//failure), //testsuite/@failures, //testsuite/@tests)' junit)" 223
    expect_json sarif '[.. | .uri? // empty | test("^(file://)?[A-Za-z0-9%/._~-]+$")] | length > 0 and all'
    expect_json json '.findings[1].stack[0].function | startswith("<a href=\"x\">")'
    expect_equal "$(grep -c '' github)" 2
    expect_no_match err '^::'
    eval "set -- $(jq -r '.findings[0].commands[0]' json)"
    expect_equal "$4" "$odd"
    expect_status 0 "$HEAPWARD" run --suppressions baseline -- "$odd/renamed" overflow
}

check "text has functions, lines, source and the command" shows_source
check "repeats within and across processes make one entry" merges_repeats
check "two faults in one function make two" keeps_faults_apart
check "fingerprints survive a rebuild with moved lines" fingerprint_survives_rebuild
check "suppressions match functions, files and modules, and unused ones are listed" suppresses_by_pattern
check "a bad suppression is named by its line" names_bad_line
check "a baseline covers today's findings and no others" baseline_covers_only_today
check "the library alone suppresses by module" library_matches_modules
check "a suppression file of version 1 still applies" reads_version_1
check "leaks fail the job, but not those of system tools" spares_system_tools
check "SARIF and GitHub paths start at the repository" paths_are_relative_to_repository
check "markup, control characters and invalid UTF-8 stay text in every format" keeps_foreign_text_harmless
finish
