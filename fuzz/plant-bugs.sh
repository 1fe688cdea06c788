#!/bin/bash
# Shows that the heap's harnesses can fail: plants each bug of fuzz/planted-bugs in a copy of the tree, and
# looks for it, first with the saved inputs and then with AFL++.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=fuzz/afl.sh
. fuzz/afl.sh

readonly WORK=$PWD/build/fuzzing/planted

usage() {
    cat <<END
usage: fuzz/plant-bugs.sh [--blank] [--executions N] [BUG...]
       fuzz/plant-bugs.sh --check

  --blank         start from one input of zeros, without the saved ones
  --executions N  give up on a bug after about this many (50000)
  --check         build nothing, and only see that every edit still changes its file

The status is 1 if a bug is missed.
END
}

# Lines of NAME and HARNESS.
bugs() {
    grep '^[a-z]' fuzz/planted-bugs
}

# edits BUG: lines of FILE and EDIT.
edits() {
    sed -n "/^$1 /,/^$/ { /^ /p }" fuzz/planted-bugs
}

check_edits() {
    local bug file edit planted
    [ -n "$(bugs)" ] || die "fuzz/planted-bugs lists no bug"
    while read -r bug _; do
        [ -n "$(edits "$bug")" ] || die "$bug has no edit"
        while read -r file edit; do
            planted=$(sed "$edit" "libmcheck/$file") || die "$bug: cannot apply '$edit' to $file"
            [ "$planted" != "$(<"libmcheck/$file")" ] ||
                die "$bug: '$edit' no longer changes $file; mend fuzz/planted-bugs"
        done < <(edits "$bug")
    done < <(bugs)
}

copy_tree() {
    [ -f configure ] || die "there is no configure script; run ./dev build"
    mkdir -p "$WORK/source"
    find . -mindepth 1 -maxdepth 1 ! -name build ! -name .git -exec cp -au -t "$WORK/source" {} +
}

# plant BUG, in place of the last.  Other files are not touched, so that make builds little again.
plant() {
    local file edit
    while read -r file _; do
        cmp -s {.,"$WORK/source"}/"libmcheck/$file" || cp {.,"$WORK/source"}/"libmcheck/$file"
    done < <(edits '[a-z].*')
    while read -r file edit; do
        sed -i "$edit" "$WORK/source/libmcheck/$file"
    done < <(edits "$1")
}

# tell BUG VERDICT EXECUTIONS
tell() {
    printf '%-36s %-18s %7s executions %7s s of CPU\n' "$1" "$2" "$3" "$(cpu_seconds "$WORK/$1.cpu")"
}

# fails BUG PROGRAM INPUT: and if so, leaves the input and the harness's complaint.
fails() {
    ! "$2" "$3" >"$WORK/$1.report" 2>&1 && cp "$3" "$WORK/$1.input"
} 2>/dev/null

# hunt BUG HARNESS
hunt() {
    local bug=$1 program=$WORK/build/fuzz/$2 output=$WORK/$1 seeds=fuzz/inputs/$2 input tried=0
    rm -rf "$output" "$output".*
    if $blank; then
        seeds=$output.seeds
        mkdir "$seeds"
        head -c 128 /dev/zero >"$seeds/zeros"
    fi
    for input in "$seeds"/*; do
        tried=$((tried + 1))
        if timed "$output.cpu" fails "$bug" "$program" "$input"; then
            tell "$bug" 'by a saved input' $tried
            return
        fi
    done
    AFL_BENCH_UNTIL_CRASH=1 timed "$output.cpu" afl-fuzz -i "$seeds" -o "$output" -s 1 -G 1024 -t 10000 \
        -E "$executions" -- "$program" >"$output.log" 2>&1 || die "AFL++ failed: see $output.log"
    local verdict='by fuzzing' crashes=("$output"/default/crashes/id*)
    [ -f "${crashes[0]}" ] && fails "$bug" "$program" "${crashes[0]}" || verdict=MISSED status=1
    tell "$bug" "$verdict" $((tried + $(statistic execs_done "$output")))
}

blank=false executions=50000 chosen=() status=0
while [ $# -gt 0 ]; do
    case $1 in
    --blank) blank=true ;;
    --check) check_edits && exit ;;
    --executions)
        [[ ${2:-} =~ ^[1-9][0-9]*$ ]] || die "$1 takes a whole number, not '${2:-}'"
        executions=$2
        shift
        ;;
    -h | --help) usage && exit ;;
    *)
        bugs | cut -d' ' -f1 | grep -qxF -- "$1" || die "there is no bug '$1' in fuzz/planted-bugs"
        chosen+=("$1")
        ;;
    esac
    shift
done

check_edits
copy_tree
use_heap_settings
while read -r bug harness; do
    [[ ${#chosen[@]} = 0 || " ${chosen[*]} " == *" $bug "* ]] || continue
    plant "$bug"
    build_in "$WORK/build" "$WORK/source" afl-clang-fast '-O2 -g' "fuzz/$harness" </dev/null
    hunt "$bug" "$harness" </dev/null
    sed -n '1 { s/.*not so: //; s/^/    /p }' "$WORK/$bug.report" | cut -c1-110
done < <(bugs)
exit $status
