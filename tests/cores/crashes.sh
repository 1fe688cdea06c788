#!/bin/bash
# The cause of a crash, as dump, verify and the page find it in a core.
# shellcheck source=tests/support/tap.sh
. "$SOURCE_DIR/tests/support/tap.sh"
# shellcheck source=tests/support/cores.sh
. "$SOURCE_DIR/tests/support/cores.sh"

# The evidence is in the code that the compiler wrote, so the scenes are built both ways whatever CFLAGS say.
builds_the_scenes() {
    local level
    for level in 0 2; do
        $CC -g -O$level -w -fno-builtin "$SOURCE_DIR/tests/cores/crash_scenes.c" -o "$SCRATCH/O$level"
    done
}

# play ALLOCATOR BUILD SCENE [handler]: leaves verify's JSON in `out`, and its status in `status`.
play() {
    local variables=()
    case $1 in
    perturbed) variables=(MALLOC_PERTURB_=165) ;;
    fast | full | guard) variables=("LD_PRELOAD=$LIBMCHECK" "MCHECK_OPTIONS=seed=1:sample_rate=0:guard_effort=0:level=$1") ;;
    esac
    make_core core "${variables[@]}" "$SCRATCH/$2" "${@:3}" >truth 2>said
    status=0
    "$HEAPWARD" verify core --format json >out || status=$?
}

# blames KIND CAUSE ALLOCATOR BUILD SCENE [handler]
blames() {
    play "${@:3}"
    expect_equal $status 1
    expect_json out "[.findings[] | [.kind, .block.address]] == [[\"$1\", \"$(cat truth)\"]]"
    expect_json out "(.crash.cause // \"none\") == \"$2\""
    expect_json out '.findings[0].stack == .crash.stack and any(.crash.stack[]; .function == "main")'
}

# finds_nothing CAUSE STATUS ALLOCATOR BUILD SCENE [handler]
finds_nothing() {
    play "${@:3}"
    expect_json out "(.crash.cause // \"none\") == \"$1\" and .findings == []"
    expect_equal $status "$2"
}

on_x86_64() {
    [ "$(uname -m)" = x86_64 ] || skip "the evidence is in x86-64's code"
    "$@"
}

stale() {
    blames heap-use-after-free pointer-from-freed-block "$@"
}

looks_under_a_handler() {
    stale glibc O2 stale_second handler
    expect_json out '.crash.stack[0].function == "second_field"'
    expect_status 0 "$HEAPWARD" dump core
    expect_match out 'died of SIGSEGV, in its handler for a SIGSEGV'
}

follows_a_signal_to_its_sender() {
    play glibc O2 stale_in_thread handler
    expect_json out ".crash | .stack[0].function == \"second_field\" and .block.address == \"$(cat truth)\""
}

names_a_guarded_block_once() {
    play guard O2 stale_second
    expect_json out "[.findings[] | [.kind, .block.address]] == [[\"heap-use-after-free\", \"$(cat truth)\"]]"
    expect_json out '.crash | .cause == "freed-block" and .stack[0].function == "second_field"'
}

needs_no_program_file() {
    cp "$SCRATCH/O2" "$SCRATCH/gone"
    play glibc gone stale_first
    rm "$SCRATCH/gone"
    expect_status 1 "$HEAPWARD" verify core --format json
    expect_json out ".crash.block.address == \"$(cat truth)\" and .crash.stack[0].function == null"
}

names_the_unwritten_block() {
    blames use-of-uninitialized-value junk "$@"
    expect_json out ".crash.block.address == \"$(cat truth)\""
    expect_status 1 "$HEAPWARD" verify core
    expect_no_match out 'No damage found'
}

finds_the_caller_of_a_null_function() {
    finds_nothing null-pointer 0 glibc O0 null_call
    expect_json out '[.crash.stack[1, 2].function] == ["null_call", "main"]'
}

opens_with_the_cause() {
    stale fast O2 stale_second
    expect_json out '.findings[0].block.freed_at[0].function == "stale_node"'
    expect_json out "any(.crash.registers[]; .fill == \"poison\") and any(.crash.registers[]; .block.address == \"$(cat truth)\")"
    local cause
    cause="read from a freed block: 0x[0-9a-f]+ is 8 bytes inside the freed 24-byte block .$(cat truth)"
    "$HEAPWARD" dump core | sed -n 2p >line
    expect_match line "$cause"
    "$HEAPWARD" verify core | sed -n 2p >line
    expect_match line "$cause"
    "$HEAPWARD" html core -o - | grep -v noscript | grep -m 1 'class="notice' >line
    expect_match line "bad.*died of SIG.*$cause"
}

a_crash_is_never_all_green() {
    play glibc O2 null
    expect_status 0 "$HEAPWARD" html core -o -
    expect_match out 'class="notice bad".*null pointer'
    expect_no_match out 'class="notice good"'
}

reads_aarch64() {
    need aarch64-linux-gnu-gcc qemu-aarch64
    aarch64-linux-gnu-gcc -g -O2 -w -static -fno-builtin "$SOURCE_DIR/tests/cores/crash_scenes.c" -o program
    [ "$(ulimit -H -c)" = unlimited ] || skip "cores are limited"
    # qemu writes the guest's core itself.  The filter keeps qemu's own one small.
    (echo 0 >/proc/self/coredump_filter && ulimit -S -c unlimited && exec qemu-aarch64 ./program stale_first >truth) 2>said || true
    expect_status 1 "$HEAPWARD" verify qemu_*.core --exe program --format json
    expect_json out ".crash | .cause == \"pointer-from-freed-block\" and .block.address == \"$(cat truth)\""
}

check "the scenes build" builds_the_scenes
for allocator in glibc fast; do
    for build in O0 O2; do
        for scene in stale_first stale_second stale_call stale_string; do
            check "${scene/_/ }, $build on $allocator" on_x86_64 stale $allocator $build $scene
        done
        check "a pointer copied before free is not blamed, $build on $allocator" finds_nothing none 0 $allocator $build wild_copy
    done
    check "null beside a freed block, on $allocator" finds_nothing null-pointer 0 $allocator O2 null
    check "a block that the program protected, on $allocator" finds_nothing none 0 $allocator O2 protected_block
    check "a stack overflow, on $allocator" finds_nothing stack-overflow 0 $allocator O0 deep
    check "an index far out, on $allocator" on_x86_64 blames heap-buffer-overflow out-of-bounds $allocator O2 far_index
done
check "a stale pointer at full" stale full O2 stale_second
check "a guarded block is named once" on_x86_64 names_a_guarded_block_once
check "a walk that keeps no pointer to the block" stale glibc O0 stale_walk
check "a pointer from past the end" on_x86_64 blames heap-buffer-overflow pointer-from-out-of-bounds fast O2 pointer_past_end
check "an unwritten pointer at fast" names_the_unwritten_block fast O2 uninitialised
check "an unwritten pointer at full" names_the_unwritten_block full O2 uninitialised
check "an unwritten pointer under MALLOC_PERTURB_" names_the_unwritten_block perturbed O2 uninitialised
check "a fault under the program's handler" on_x86_64 looks_under_a_handler
check "a worker's fault, whose handler kills the process" on_x86_64 follows_a_signal_to_its_sender
check "a write to a constant is no underflow" finds_nothing none 0 glibc O2 write_to_constant
check "a null call under the program's handler" on_x86_64 finds_nothing null-pointer 0 glibc O2 null_call handler
check "a null call has its caller" finds_the_caller_of_a_null_function
check "a stale pointer on AArch64" reads_aarch64
check "without the program's file" needs_no_program_file
for scene in twice_{in_tcache,in_fastbin,in_bin,at_top}; do
    check "glibc refuses a free: ${scene//_/ }" on_x86_64 blames double-free none glibc O2 "$scene"
done
check "glibc refuses a free inside a block" on_x86_64 blames bad-free none glibc O2 free_among_text
for scene in link_{unmapped,misaligned,merged}; do
    check "glibc dies merging its fastbins: ${scene/_/ }" on_x86_64 blames heap-use-after-free none glibc O2 "$scene"
done
check "dump, verify and the page open with the cause" on_x86_64 opens_with_the_cause
check "a crash is never all green" a_crash_is_never_all_green
finish
