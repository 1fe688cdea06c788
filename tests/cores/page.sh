#!/bin/bash
# heapward html, and its page in a browser.
# shellcheck source=tests/support/tap.sh
. "$SOURCE_DIR/tests/support/tap.sh"
# shellcheck source=tests/support/cores.sh
. "$SOURCE_DIR/tests/support/cores.sh"

MARKUP="\"'></script><img src=x onerror=document.title='owned'>"
CORE="$SCRATCH/<script>&.core"

makes_a_core_with_markup_in_its_symbols() {
    objcopy --strip-debug --redefine-sym "sessions=$MARKUP" "$BUILD_DIR/tests/cores/references" "$SCRATCH/program"
    make_core made "$SCRATCH/program" 300 lose '</title><script>' >truth
    mv made "$CORE"
}

# browse PAGE: leaves the page's elements in `out`, as they are once its scripts have run.
browse() {
    need chromium
    HOME=$PWD chromium --headless --no-sandbox --disable-gpu --disable-background-networking \
        --host-resolver-rules='MAP * ~NOTFOUND' --user-data-dir="$PWD/profile" \
        --dump-dom "file://$PWD/$1" >out 2>err || fail "$(tail err)"
}

shows_heap_bytes_only_on_request() {
    expect_status 0 "$HEAPWARD" html "$CORE" -o plain.html
    expect_no_match plain.html 'hunter2|68756e74'
    expect_no_match plain.html '(src|href)="[^#]|url\(|@import'
    expect_status 0 "$HEAPWARD" html "$CORE" --contents -o -
    expect_match out hunter2
}

puts_findings_first_and_on_the_map() {
    make_core core "$BUILD_DIR/tests/cores/heap_scenes" overflow >truth
    expect_status 0 "$HEAPWARD" html core -o -
    sed '/<h2 id="section-2"/q' out >verdict
    expect_match verdict '<h2 id="section-2"'
    expect_match verdict '<h3>heap-buffer-overflow'
    expect_match out 'data-tiles="[^"]*!'
    expect_no_match out '41 41|0x41414141|AAAAAAAA'
    expect_status 0 "$HEAPWARD" html core --contents -o -
    expect_match out AAAAAAAA
}

draws_under_its_own_policy() {
    expect_status 0 "$HEAPWARD" html "$CORE" -o page.html
    browse page.html
    expect_match out '<canvas'
    expect_match out '>app::Session</div>'
}

# Without the security policy, so that the escaping has to stand alone.
keeps_text_as_text_and_responds() {
    expect_status 0 "$HEAPWARD" html "$CORE" --contents -o page.html
    {
        sed 's/Content-Security-Policy/None/' page.html
        echo '<script>' && cat "$SOURCE_DIR/tests/cores/page-driver.js" && echo '</script>'
    } >driven.html
    browse driven.html
    sed -n 's/.*<output>\(.*\)<\/output>.*/\1/p' out | base64 -d >seen
    expect_json seen '.title == "The heap of <script>&.core - heapward" and .scripts == 2 and .images == 0'
    expect_json seen "any(.bars[]; . == $(jq -n --arg text "$MARKUP" '$text')) and .showsSecret"
    expect_json seen '(.descending | length > 3 and . == (sort | reverse)) and .ascending == (.descending | reverse)'
    expect_json seen '.zoomedWidth == "100%" and .found == ["app::Session"]'
}

spares_its_input_and_reports_a_failed_write() {
    expect_status 2 "$HEAPWARD" html "$CORE"
    expect_status 2 "$HEAPWARD" html "$CORE" -o "$CORE"
    expect_status 2 "$HEAPWARD" html "$CORE" -o missing/page.html
    expect_status 2 "$HEAPWARD" html "$CORE" -o /dev/full
    expect_match err 'No space left'
}

for name in makes_a_core_with_markup_in_its_symbols shows_heap_bytes_only_on_request \
    puts_findings_first_and_on_the_map draws_under_its_own_policy keeps_text_as_text_and_responds \
    spares_its_input_and_reports_a_failed_write; do
    check "${name//_/ }" $name
done
finish
