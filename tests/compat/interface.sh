#!/usr/bin/env bash
# glibc's interface and switches, arenas and threads, and the probes.
# shellcheck source=../support/tap.sh
. "$SOURCE_DIR/tests/support/tap.sh"

readonly M_TRIM_THRESHOLD=-1 M_TOP_PAD=-2 M_MMAP_THRESHOLD=-3 M_MMAP_MAX=-4 M_PERTURB=-6 M_ARENA_MAX=-8
readonly PROBES=(heap_new heap_more heap_less heap_free arena_new arena_reuse arena_corrupt malloc_retry mmap_fallback)

scene() {
    LD_PRELOAD=$LIBMCHECK MCHECK_OPTIONS=sample_rate=0 "$BUILD_DIR/tests/compat/interface" "$@"
}

count_of() {
    xmllint --xpath "$1" -
}

counts_are_true() {
    expect_status 0 scene counts
    expect_match err '^max mmap regions = +1$'
    expect_match err '^in use bytes     = +(5[89]|6[0-3])[0-9]{6}$'
    expect_equal "$(count_of 'string(/malloc/total[@type="mmap"]/@count)' <out)" 1
    expect_equal "$(count_of 'sum(//heap/system[@type="current"]/@size) = /malloc/system[@type="current"]/@size' <out)" true
}

measure() {
    set -o pipefail
    if [ "$1" = arenas ]; then scene together "${@:2}" | count_of 'count(//heap)'; else scene "$@"; fi ||
        fail "the scene failed"
}

# obeys MEASURE WANTED VARIABLE TUNABLE PARAMETER VALUE: each of the three ways to set a switch has its effect.
obeys() {
    local what=$1 wanted=$2
    expect_equal "$(export "$3=$6" && measure "$what")" "$wanted"
    expect_equal "$(GLIBC_TUNABLES=glibc.malloc.tcache_count=1:glibc.malloc.$4=$6 measure "$what")" "$wanted"
    expect_equal "$(measure "$what" "$5" "$6")" "$wanted"
}

obeys_pad() {
    export MALLOC_TRIM_THRESHOLD_=0
    obeys kept-mib 6 MALLOC_TOP_PAD_ top_pad $M_TOP_PAD $((6 << 20))
}

reuses_arenas() {
    scene in-turn $M_ARENA_MAX 8 >info
    expect_equal "$(count_of 'count(//heap)' <info)" 2
    expect_equal "$(count_of 'sum(//state/@threads)' <info)" 1
    expect_equal "$(measure arenas $M_ARENA_MAX 8)" 4
}

probes_fire() {
    local probe commands=()
    readelf -n "$LIBMCHECK" >notes
    for probe in "${PROBES[@]}"; do
        expect_match notes "Name: $probe\$"
        commands+=(-ex "tbreak -probe-stap libmcheck:$probe")
    done
    for probe in "${PROBES[@]}"; do
        commands+=(-ex continue)
    done
    gdb -nx -batch -ex "set exec-wrapper env LD_PRELOAD='$LIBMCHECK'" -ex start "${commands[@]}" \
        "$BUILD_DIR/tests/compat/probed" >log 2>&1 || true
    expect_equal "$(grep -cE 'Temporary breakpoint [0-9.]+, ' log)" $((${#PROBES[@]} + 1))
}

check "mallinfo, mallinfo2, malloc_stats and malloc_info count what is there" counts_are_true
check "malloc_trim gives back all but the pad, and says whether it gave any" scene trim
check "the perturbing byte" obeys new-byte 165 MALLOC_PERTURB_ perturb $M_PERTURB 90
check "the mmap threshold" obeys mappings 5 MALLOC_MMAP_THRESHOLD_ mmap_threshold $M_MMAP_THRESHOLD 65536
check "the most mappings" obeys mappings 1 MALLOC_MMAP_MAX_ mmap_max $M_MMAP_MAX 1
check "the most arenas" obeys arenas 1 MALLOC_ARENA_MAX arena_max $M_ARENA_MAX 1
check "the trim threshold, in a second arena" obeys kept-mib 0 MALLOC_TRIM_THRESHOLD_ trim_threshold $M_TRIM_THRESHOLD 0
check "the pad, in a second arena" obeys_pad
check "arenas count their threads, and one that was left is used again" reuses_arenas
check "every probe is there, and fires" probes_fire
finish
