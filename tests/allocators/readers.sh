#!/bin/bash
# Cores of programs on jemalloc, tcmalloc and musl.
# shellcheck source=tests/support/tap.sh
. "$SOURCE_DIR/tests/support/tap.sh"
# shellcheck source=tests/support/cores.sh
. "$SOURCE_DIR/tests/support/cores.sh"
here=$SOURCE_DIR/tests/allocators
# shellcheck source=tests/allocators/support.sh
. "$here/support.sh"

# scene ALLOCATOR [MISUSE]: makes the files `core` and `truth`.  $SETTING is put into the environment.
scene() {
    [ "$(uname -m)" = x86_64 ] || skip "these readers are for x86-64"
    on_allocator "$1" "$here/scenes.c" "$SCRATCH" || lacks "$1 is not installed"
    make_core core ${SETTING:+"$SETTING"} "${command[@]}" "${@:2}" >truth
}

knows_every_block() {
    SETTING=${2:-} scene "$1"
    "$here/compare" "$HEAPWARD" "${1%-*}" core truth
}
check "jemalloc: every block and leak is known" knows_every_block jemalloc
check "jemalloc: the same with no spare pages or retained memory" \
    knows_every_block jemalloc MALLOC_CONF=cache_oblivious:false,retain:false,narenas:1
check "jemalloc: the same with caches for large blocks" knows_every_block jemalloc MALLOC_CONF=tcache_max:4194304
check "jemalloc: the same with caches for few classes" knows_every_block jemalloc MALLOC_CONF=tcache_max:64
check "jemalloc: the same with no caches" knows_every_block jemalloc MALLOC_CONF=tcache:false
check "jemalloc: the same with slabs of other sizes" knows_every_block jemalloc MALLOC_CONF=slab_sizes:1-4096:1
check "tcmalloc: every block and leak is known" knows_every_block tcmalloc
check "tcmalloc: the same without sbrk" knows_every_block tcmalloc TCMALLOC_SKIP_SBRK=true
check "tcmalloc: the same with sampled blocks" knows_every_block tcmalloc-full TCMALLOC_SAMPLE_PARAMETER=4096
check "tcmalloc: the same under its heap profiler" knows_every_block tcmalloc-full HEAPPROFILE=profile
check "musl: every block and leak is known" knows_every_block musl
check "musl: the same in a static, stripped program" knows_every_block musl-static

knows_a_forked_child() {
    kernel_writes_cores || skip "the kernel writes no cores here"
    scene "$1" fork
    "$here/compare" "$HEAPWARD" "$1" core truth
}
for allocator in jemalloc tcmalloc; do
    check "$allocator: a forked child's blocks are free if they are in the caches of threads that it lacks" \
        knows_a_forked_child "$allocator"
done

answers_every_question() {
    local block
    scene "$1"
    block=$(awk '$1 == "live" && $3 > 100 { print $2; exit }' truth)
    expect_status 0 "$HEAPWARD" explain core "$(printf %#x $((block + 9)))" --format json
    expect_json out ".block.address == \"$block\""
    expect_status 0 "$HEAPWARD" why core "$block"
    expect_match out 'the global kept'
    expect_status 0 "$HEAPWARD" top core --by root --format json
    expect_json out '.rows[0].key | test("kept")'
    expect_status 0 "$HEAPWARD" diff core core
    expect_status 0 "$HEAPWARD" html core -o page.html
    expect_match page.html "$1"
    expect_status 0 "$HEAPWARD" dump core --format json
    [ "$1" = musl ] || expect_json out '[.threads[] | select(.cached.blocks > 0)] | length == 3'

    truncate -s $(($(stat -c %s core) * 3 / 4)) core
    expect_status 2 "$HEAPWARD" verify core
    expect_status 2 "$HEAPWARD" leaks core
}
for allocator in jemalloc tcmalloc musl; do
    check "$allocator: every command answers, and a cut core gets no verdict" answers_every_question "$allocator"
done

# blames ALLOCATOR MISUSE KIND
blames() {
    scene "$1" "$2"
    expect_status 1 "$HEAPWARD" verify core --format json
    expect_json out "[.findings[] | [.kind, .block.address]] == [[\"$3\", \"$(awk '$1 == "culprit" { print $2 }' truth)\"]]"
}
while read -r allocator misuse kind; do
    check "$allocator: $misuse is blamed on its block" blames "$allocator" "$misuse" "$kind"
done <<'END'
jemalloc double-free double-free
jemalloc interior-free bad-free
tcmalloc double-free double-free
tcmalloc interior-free bad-free
tcmalloc write-after-free heap-use-after-free
tcmalloc zero-after-free heap-use-after-free
musl double-free double-free
musl-static interior-free bad-free
musl free-after-pointer bad-free
musl overflow heap-buffer-overflow
musl long-overflow heap-buffer-overflow
musl underflow heap-buffer-underflow
END

finds_a_double_free_with_no_cache() {
    SETTING=MALLOC_CONF=tcache:false scene jemalloc double-free
    expect_status 1 "$HEAPWARD" verify core
    expect_match out 'slab of 224-byte blocks counts .* twice'
}
check "jemalloc: a double free shows in its slab's count" finds_a_double_free_with_no_cache

says_that_the_allocator_died() {
    scene jemalloc free-local
    expect_status 0 "$HEAPWARD" verify core
    expect_match out 'The fault was inside jemalloc'
}
check "jemalloc: a fault inside it is not passed off as a sound heap" says_that_the_allocator_died

knows_junk() {
    SETTING=MALLOC_CONF=junk:true scene jemalloc follow-freed
    expect_status 1 "$HEAPWARD" verify core --format json
    expect_json out '[.findings[].kind] == ["heap-use-after-free"]'
}
check "jemalloc: a crash on its junk is a use after free" knows_junk

explains_a_crash_in_malloc() {
    scene tcmalloc write-then-allocate
    expect_status 1 "$HEAPWARD" verify core
    expect_match out 'A freed block was probably written to'
}
check "tcmalloc: a crash in malloc is traced to its free list" explains_a_crash_in_malloc

knows_explicit_caches() {
    local block
    scene jemalloc explicit-cache
    block=$(awk '$1 == "culprit" { print $2 }' truth)
    expect_status 0 "$HEAPWARD" blocks core --from "$block" --to "$(printf %#x $((block + 1)))" --state free --format json
    expect_json out '.blocks | length == 1'
}
check "jemalloc: a block in a cache of the program's own is free" knows_explicit_caches

# shows_the_larger ALLOCATOR OTHER GLIBC-BLOCKS JEMALLOC-BLOCKS
shows_the_larger() {
    [ "$(uname -m)" = x86_64 ] || skip "these readers are for x86-64"
    on_allocator jemalloc "$here/two_heaps.c" "$SCRATCH" || lacks "jemalloc is not installed"
    make_core core GLIBC_TUNABLES=glibc.rtld.optional_static_tls=16384 "${command[1]}" "${command[0]#*=}" "$3" "$4"
    expect_status 0 "$HEAPWARD" dump core --format json
    expect_json out ".allocator == \"$1\" and (.live.blocks | . >= 9000 and . < 9100) and any(.warnings[]; test(\"$2\"))"
}
check "of two heaps, glibc's is shown if it is the larger" shows_the_larger glibc jemalloc 9000 10
check "of two heaps, jemalloc's is shown if it is the larger" shows_the_larger jemalloc glibc 10 9000

# The fuzzers' first inputs are cores of fuzz/seeds/small_heap.c, on builds that this machine may not have.
reads_seed() {
    "$here/unpack-seed" "$SOURCE_DIR/fuzz/inputs/core/$1" core
    expect_status 0 "$HEAPWARD" verify core
    expect_match out "No damage found in a ${1%%-*} heap"
    expect_status 0 "$HEAPWARD" blocks core --state live --min-size 1100 --max-size 1280 --format json
    # The program has four of that size, and glibc takes one at start-up.
    expect_json out '(.blocks | length) == if .allocator == "musl" then 4 else 5 end'
}
for seed in jemalloc-5.2 jemalloc-5.3 jemalloc-5.3-wide tcmalloc-2.8 tcmalloc-2.10 musl; do
    check "a stored core of $seed is read without its program" reads_seed "$seed"
done

# refuses SEED PATTERN REPLACEMENT MESSAGE: the pattern, in hex, is that of a table which the reader needs.
refuses() {
    "$here/unpack-seed" "$SOURCE_DIR/fuzz/inputs/core/$1" core
    FROM=$2 TO=$3 perl -0777 -pi -e '($from, $to) = map { pack "H*", $ENV{$_} } qw(FROM TO); s/\Q$from\E/$to/g or die' core
    expect_status 2 "$HEAPWARD" verify core
    expect_match err "$4"
}
check "jemalloc with other size classes is refused by name" \
    refuses jemalloc-5.3 001000000000000000020000 000001000000000000200000 'uses jemalloc, but its table'
check "tcmalloc with other thread caches is refused by name" \
    refuses tcmalloc-2.10 01000000000000005000000000000000 01000000000000000000000050000000 'uses the tcmalloc in .* thread caches'
check "musl with other records is refused by name" \
    refuses musl 00000000000000006500000000000000 00000000000000005400000000000000 "uses musl's mallocng, with a layout"

finish
