#!/usr/bin/env bash
# Runs the README's examples: the lines that start with "$ " in its console blocks, in order, in one folder.
# shellcheck source=tests/package/support.sh
. "$SOURCE_DIR/tests/package/support.sh"

TOP=$SCRATCH/top
PREFIX=$SCRATCH/prefix
export PATH=$BUILD_DIR/bin:$PATH PKG_CONFIG_PATH=$PREFIX/lib/pkgconfig

# The top of the tree, but one that examples may write to.
prepare() {
    needs_the_cli
    make_under "$PREFIX" '' install
    mkdir -p "$TOP/build"
    cp -R --no-preserve=mode "$SOURCE_DIR/examples" "$TOP"
    ln -s "$BUILD_DIR"/{bin,lib} "$TOP/build"
    find "$SOURCE_DIR" -mindepth 1 -maxdepth 1 -type d ! -name examples ! -name build -exec ln -s -t "$TOP" {} +
    [ ${#commands[@]} -gt 0 ] || fail "the README has no examples"
}

# runs COMMAND SHOWN-OUTPUT: it must name the same findings, and may fail only by reporting one.
runs() {
    local status=0 kind kinds line
    needs_the_cli
    (cd "$TOP" && bash -o pipefail -c "$1") >out 2>&1 || status=$?
    sed -n 's/^\.SS //p' "$SOURCE_DIR/man/libmcheck-findings.7" >kinds
    expect_match kinds '^double-free$'
    while read -r kind; do
        [[ $2 != *"$kind"* ]] || expect_match out "$kind"
    done <kinds
    while read -r line; do
        [[ $line != SUMMARY:* ]] || grep -qxF -- "$line" out || fail "no line '$line' in:"$'\n'"$(tail -n 30 out)"
    done <<<"$2"
    kinds=$(paste -sd '|' kinds)
    case $status:$1 in
    0:*) ;;
    23:* | 134:*) expect_match out "^SUMMARY: libmcheck: ($kinds) " ;;
    '1:heapward verify '* | '1:heapward leaks '*) ;;
    *) fail "status $status:"$'\n'"$(tail -n 30 out)" ;;
    esac
}

commands=() shown=()
while IFS= read -r line; do
    if [[ $line == '$ '* ]]; then
        commands+=("${line#\$ }")
        shown+=("")
    elif [[ ${#commands[@]} -gt 0 && ${commands[-1]} == *\\ ]]; then
        commands[-1]+=$'\n'$line
    elif [ ${#shown[@]} -gt 0 ]; then
        shown[-1]+=$line$'\n'
    fi
done < <(awk '/^```/ { inside = $0 == "```console"; next } inside' "$SOURCE_DIR/README.md")

check "the README has examples" prepare
for i in "${!commands[@]}"; do
    title=${commands[i]%%[$'\n'#]*}
    check "$title" runs "${commands[i]}" "${shown[i]}"
done
finish
