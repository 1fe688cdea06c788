#!/bin/bash
# What `./dev fuzz` runs.  All that it makes is under build/fuzzing/, where the next run takes it up again.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=fuzz/afl.sh
. fuzz/afl.sh

readonly WORK=$PWD/build/fuzzing
readonly HANG_SECONDS=10 MOST_FAILURES_SHOWN=3

known_targets() {
    awk '!/^#/ { print $1 }' fuzz/targets
}

usage() {
    cat <<END
usage: ./dev fuzz [TARGET...] [--minutes N] [--jobs N]

  --minutes N  how long to fuzz each target (5); 0 only reports on earlier runs
  --jobs N     how many fuzzers work on it together (one for each CPU)

Targets (all by default): $(known_targets | xargs)
The status is 1 if an input crashes or hangs.
END
}

build_harness() {
    local flags='-O2 -g'
    if [ "$build" = heap ]; then
        use_heap_settings
    else
        unset AFL_LLVM_DENYLIST AFL_DISABLE_TRIM
        flags='-O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all'
    fi
    build_in "$WORK/$build" "$PWD" afl-clang-fast "$flags" "fuzz/$harness"
}

fuzz_in_parallel() {
    local job role fuzzers=()
    mkdir -p "$output.seeds"
    compgen -G "fuzz/inputs/$inputs" | xargs cp -t "$output.seeds"
    for ((job = 1; job <= jobs; job++)); do
        [ $job = 1 ] && role=-M || role=-S
        AFL_AUTORESUME=1 timed "$output.cpu" afl-fuzz -i "$output.seeds" -o "$output" $role $job -G "$longest" \
            -t $((HANG_SECONDS * 1000)) -V $((minutes * 60)) -- "$program" >"$output.$job.log" 2>&1 &
        fuzzers+=($!)
    done
    for job in "${!fuzzers[@]}"; do
        wait "${fuzzers[job]}" || die "AFL++ failed:"$'\n'"$(tail -n 15 "$output.$((job + 1)).log")"
    done
}

# By CPU time, since on a busy machine AFL++ takes many a sound input for a hang.
still_fails() {
    ! (ulimit -t $HANG_SECONDS && timeout $((10 * HANG_SECONDS)) "$program" "$1") >"$output.report" 2>&1
} 2>/dev/null

# The saved inputs too, since AFL++ passes over a seed that crashes.
suspects() {
    compgen -G "fuzz/inputs/$inputs"
    find "$output" -type f \( -path '*/crashes*/id*' -o -path '*/hangs*/id*' \) | sort
}

show_failures() {
    local input smallest count=0
    while read -r input; do
        still_fails "$input" || continue
        ((++count <= MOST_FAILURES_SHOWN)) || continue
        smallest=$output.failure-$count
        cp "$input" "$smallest"
        [[ $input == */hangs* ]] ||
            timeout -s INT 120 afl-tmin -i "$input" -o "$smallest" -t $((HANG_SECONDS * 1000)) -- "$program" \
                >/dev/null 2>&1 || true
        still_fails "$smallest" || true
        echo "  FAILS: ${program#"$PWD"/} ${smallest#"$PWD"/} ($(wc -c <"$smallest") bytes)"
        head -n 12 "$output.report" | sed 's/^/    /'
    done < <(suspects)
    echo "  $count inputs crash or hang"
    ((count == 0)) || status=1
}

# Runs the corpus through a build that counts lines.
measure_coverage() {
    build_in "$WORK/coverage" "$PWD" clang '-O0 -fprofile-instr-generate -fcoverage-mapping' "fuzz/$harness"
    rm -f "$output".*.profraw
    { find "$output" -type f -path '*/queue/id*' && compgen -G "fuzz/inputs/$inputs"; } |
        LLVM_PROFILE_FILE=$output.%m.profraw xargs -d '\n' -n 200 "$WORK/coverage/fuzz/$harness" >/dev/null 2>&1 || true
    llvm-profdata merge -o "$output.profile" "$output".*.profraw
    profiles+=("$output.profile")
    programs+=(-object "$WORK/coverage/fuzz/$harness")
}

# show_coverage PROFILE LLVM-COV-ARGUMENT...: for each folder of the product that was reached.
show_coverage() {
    llvm-cov export -format=lcov -instr-profile="$1" "${@:3}" 2>/dev/null | awk -F: -v top="$PWD/" '
        $1 == "SF" { folder = substr($2, length(top) + 1); sub(/\/[^\/]*$/, "", folder) }
        $1 == "LF" { lines[folder] += $2 }
        $1 == "LH" { reached[folder] += $2 }
        END {
            for (folder in lines)
                if (reached[folder] && folder !~ /^fuzz/)
                    printf "  %-20s %5.1f%% of %d lines\n", folder, 100 * reached[folder] / lines[folder], lines[folder]
        }' | sort
}

minutes=5 jobs=$(nproc) targets=() status=0 profiles=() programs=()
while [ $# -gt 0 ]; do
    case $1 in
    --minutes | --jobs)
        [[ ${2:-} =~ ^(0|[1-9][0-9]*)$ && "$1 $2" != '--jobs 0' ]] || die "$1 takes a whole number, not '${2:-}'"
        declare "${1#--}=$2"
        shift
        ;;
    -h | --help) usage && exit ;;
    *)
        known_targets | grep -qxF -- "$1" || die "there is no target '$1'; choose from: $(known_targets | xargs)"
        targets+=("$1")
        ;;
    esac
    shift
done
[ ${#targets[@]} -gt 0 ] || mapfile -t targets < <(known_targets)

# Jobs in the background ignore an interrupt unless they handle it, as afl-fuzz does.
trap 'wait; exit 130' INT

for target in "${targets[@]}"; do
    read -r _ harness build longest inputs < <(grep "^$target " fuzz/targets)
    output=$WORK/runs/$target program=$WORK/$build/fuzz/$harness
    echo "$target:"
    build_harness
    ((minutes == 0)) || fuzz_in_parallel
    if [ ! -d "$output" ]; then
        echo "  not fuzzed yet"
        continue
    fi
    echo "  $(statistic execs_done "$output") executions in $(cpu_seconds "$output.cpu") s of CPU, over all runs"
    measure_coverage
    show_coverage "$output.profile" "${programs[@]: -2}"
    show_failures
done

if [ ${#profiles[@]} -gt 1 ]; then
    echo "together:"
    llvm-profdata merge -o "$WORK/all.profile" "${profiles[@]}"
    show_coverage "$WORK/all.profile" "${programs[@]}"
fi
exit $status
