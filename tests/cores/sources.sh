#!/bin/bash
# Cores as they really come: compressed, piped, cut, from gcore, and with their binaries gone.
# shellcheck source=tests/cores/subject.sh
. "$SOURCE_DIR/tests/cores/subject.sh"

(cd "$SCRATCH" && make_core core "$SUBJECT" abort >facts && "$HEAPWARD" dump core --format json >dump.json)
CORE=$SCRATCH/core

same_heap() {
    expect_json out ".complete and .live == $(jq .live "$SCRATCH/dump.json")"
}

compressed() {
    need "$1"
    "$1" -c <"$CORE" >packed
    ask dump packed
    same_heap

    { head -c 100000 "$CORE" | "$1" -c && tail -c +100001 "$CORE" | "$1" -c; } >joined
    ask dump joined
    same_heap

    head -c -3 packed >short
    ask explain short 0
    expect_json out '(.complete | not) and (.warnings[0] | test("stream is cut short"))'

    head -c 12 packed >stub
    expect_status 2 "$HEAPWARD" dump stub
    expect_match err "stub is cut short"

    yes | head -c 5000000 | "$1" -c >foreign
    expect_status 2 "$HEAPWARD" dump foreign
    expect_match err "not a core file"
}

piped() {
    ask dump <(cat "$CORE")
    same_heap
    gzip -c "$CORE" | "$HEAPWARD" dump - --format json >out
    same_heap
    expect_status 2 "$HEAPWARD" dump <(yes)
    expect_match err "not a core file"
}

greedy_stream() {
    printf '\x28\xb5\x2f\xfd\x00\xa0' >greedy # a frame that asks for a window of 1 GiB
    expect_status 2 "$HEAPWARD" dump greedy
    expect_match err "needs more than 256 MiB"
}

not_cores() {
    : >empty
    mkdir folder
    head -c 100 "$CORE" >stump
    cp "$SUBJECT" program
    local -A wanted=([empty]="is empty" [folder]="Is a directory" [stump]="cut short within its headers"
        [program]="ELF file but not a core" [absent]="No such file")
    for file in "${!wanted[@]}"; do
        expect_status 2 "$HEAPWARD" dump "$file"
        expect_match err "$file.*${wanted[$file]}"
    done
}

wrong_calls() {
    expect_status 2 "$HEAPWARD" dump
    expect_match err "core file or --pid"
    expect_status 2 "$HEAPWARD" dump "$CORE" --pid 1
    expect_match err "not both"
    expect_status 2 "$HEAPWARD" dump --pid 12x
    expect_match err "not a process ID"
    expect_status 2 "$HEAPWARD" dump "$CORE" --format yaml
    expect_match err "unknown format"
    expect_status 2 "$HEAPWARD" dump "$CORE" --exe absent
    expect_match err "cannot open absent"
    expect_status 2 "$HEAPWARD" dump "$CORE" --sysroot absent
    expect_match err "not a folder"
}

cut_short() {
    cp "$SCRATCH/facts" .
    head -c $(($(stat -c %s "$CORE") - 8192)) "$CORE" >short
    ask explain short "$(fact user)"
    expect_json out '(.complete | not) and .block.state == "live" and (.warnings[0] | test("8.0 KiB of its"))'
}

# The build ID of libc went with the cut, so only the layout tells a stranger from it.
cut_with_other_libc() {
    local libc
    libc=$(ldd "$SUBJECT" | awk '/libc.so/ { print $3 }')
    head -c 200000 "$CORE" >short
    mkdir root
    cp "$HEAPWARD" "root/$(basename "$(realpath "$libc")")"
    ask dump short --sysroot root
    mv out with_stranger
    ask dump short
    cmp out with_stranger
}

from_gcore() {
    need gcore
    start_subject rest
    gcore -o core "$pid" || excuse_without_ptrace "gcore failed"
    ask explain "core.$pid" "$(fact local)"
    expect_json out '.complete and .frame.function == "main"'
    ask explain "core.$pid" "$(fact motto)"
    expect_json out '.contents[0].hex == "6b65707420696e20"'

    # Without its notes, which come last.
    truncate -s $(($(readelf -lW "core.$pid" | awk '$1 == "NOTE" { print $2 }'))) "core.$pid"
    ask explain "core.$pid" "$(fact user)"
    expect_json out '(.complete | not) and .block.state == "live" and (.warnings[0] | test("notes are cut off"))'
    ask explain "core.$pid" "$(fact table)" --exe "$SUBJECT"
    expect_json out '.symbol.name == "table"'
}

moved_binaries() {
    mkdir bin cores
    cp "$SUBJECT" bin/app
    make_core cores/core bin/app abort >facts
    local id
    id=$(readelf -n bin/app | awk '/Build ID/ { print $3 }')
    mv bin/app elsewhere

    ask explain cores/core "$(fact table)"
    expect_json out ".complete and .symbol == null and (.warnings[0] | test(\"bin/app was not found.*$id\"))"
    ask explain cores/core "$(fact table)" --exe elsewhere
    expect_json out '.symbol.name == "table" and .warnings == []'
    mkdir -p "root$(pwd -P)/bin"
    cp elsewhere "root$(pwd -P)/bin/app"
    ask explain cores/core "$(fact code)" --sysroot root
    expect_json out '.frame.function == "add_user" and (.frame.module | test("root") | not) and .warnings == []'

    cp "$HEAPWARD" bin/app
    ask explain cores/core "$(fact table)"
    expect_json out ".symbol == null and (.warnings[0] | test(\"bin/app is not the build that ran.*$id\"))"
    cp elsewhere cores/app
    ask explain cores/core "$(fact table)" --exe "$HEAPWARD"
    expect_json out ".symbol.name == \"table\" and (.warnings[0] | test(\"heapward is not the build that ran.*$id\"))"

    rm bin/app cores/app
    mkfifo bin/app
    ask explain cores/core "$(fact table)"
}

for tool in zstd lz4 xz gzip; do
    check "$tool: whole, in two streams, cut, and not a core" compressed "$tool"
done
check "a core comes through a pipe" piped
check "a stream that wants too much memory is refused" greedy_stream
check "what is not a core gets its own message" not_cores
check "wrong calls are explained" wrong_calls
check "a cut core says how much is missing" cut_short
check "a library of another layout is not used for a cut core" cut_with_other_libc
check "gcore's cores open, even without their notes" from_gcore
check "missing, moved and rebuilt programs" moved_binaries
finish
