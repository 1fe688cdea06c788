#!/bin/bash
# Leaks are checked, and no thread is disturbed, where the library may not trace its own process.
# shellcheck source=tests/support/tap.sh
. "$SOURCE_DIR/tests/support/tap.sh"

PROGRAM=$BUILD_DIR/tests/leaks/untraceable

found_the_leak() {
    expect_equal "$(grep -Eo '(Direct|Indirect) leak of [0-9]+ bytes? in [0-9]+ blocks?' err)" \
        'Direct leak of 777 bytes in 1 block'
}

# despite LEVEL OBSTACLE [PROGRAM]
despite() {
    local status=0
    ulimit -S -c hard
    LD_PRELOAD=$LIBMCHECK MCHECK_OPTIONS=detect_leaks=1:level=$1 "${3:-$PROGRAM}" "$2" 2>err || status=$?
    ((status != 77)) || skip "the kernel has no seccomp filters"
    expect_equal $status 23
    found_the_leak
    expect_equal "$(compgen -G 'core*')" ''
}

under_a_debugger() {
    need gdb
    gdb -nx -batch -ex "set exec-wrapper env LD_PRELOAD=$LIBMCHECK MCHECK_OPTIONS=detect_leaks=1" \
        -ex run --args "$PROGRAM" none >out 2>err
    grep -q 'exited with code 027' out || excuse_without_ptrace "$(cat out err)"
    found_the_leak
}

with_a_core_wanted() {
    [ -x "$HEAPWARD" ] || skip "built without the CLI"
    "$HEAPWARD" run --leaks --core core --report json:report -- "$PROGRAM" none 2>err || true
    [ -s report ] || excuse_without_ptrace "$(<err)"
    expect_json report '.complete and [.findings[] | .kind, .block.size] == ["memory-leak", 777]'
}

for level in fast full; do
    for obstacle in refusing_filter killing_filter change_of_user; do
        check "$level: despite a ${obstacle//_/ }" despite $level $obstacle
    done
    check "$level: again and again, among busy threads" despite $level busy_and_untraceable "$BUILD_DIR/tests/leaks/scenes"
done
check "under a debugger" under_a_debugger
check "under run --core" with_a_core_wanted
finish
