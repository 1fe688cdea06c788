#!/usr/bin/env bash
# Output files: who may read them, and that none takes the place of an input.
# shellcheck disable=SC2016 # single quotes hold scripts for another shell
# shellcheck source=tests/cores/subject.sh
. "$SOURCE_DIR/tests/cores/subject.sh"

export CORE=$SCRATCH/core
umask 022

makes_a_core() {
    cp "$SUBJECT" "$SCRATCH/program"
    make_core core "$SCRATCH/program" abort >facts
    install -m 600 core "$CORE"
}

mode_of() {
    stat -L -c %a "$1"
}

# stays_private ARGUMENT...
stays_private() {
    local file
    install -m 666 /dev/null public
    install -m 644 /dev/null linked
    ln -s linked link
    ln -s absent dangling
    for file in new public link dangling; do
        expect_status 0 "$HEAPWARD" "$@" -o $file
        [ -s $file ] || fail "$file is empty"
        expect_equal "$(mode_of $file)" 600
    done
    [[ -L link && -L dangling ]] || fail "a link was replaced"
    "$HEAPWARD" "$@" -o - >redirected
    expect_equal "$(mode_of redirected)" 600
}

snapshot_stays_private() {
    start_subject rest
    stays_private snapshot "$pid"
}

other_pages_follow_the_umask() {
    install -m 640 /dev/null old
    "$HEAPWARD" html "$CORE" -o new
    "$HEAPWARD" html "$CORE" -o old
    expect_equal "$(mode_of new) $(mode_of old)" '644 640'
}

# As a container has a file of its host.
mounted_file_is_overwritten() {
    unshare -rm mount --bind . . 2>/dev/null || skip "cannot mount a file"
    yes | head -c 1M >outside
    touch page
    unshare -rm bash -ec 'mount --bind outside page; "$HEAPWARD" html "$CORE" --contents -o page'
    "$HEAPWARD" html "$CORE" --contents -o plain
    cmp outside plain
    expect_equal "$(mode_of outside) $(shopt -s dotglob && echo *)" '600 outside page plain'
}

# spares FILE STATUS SCRIPT
spares() {
    cp "$1" before
    expect_status "$2" bash -c "$3"
    expect_match err 'is the input'
    cmp before "$1"
}

html_spares_its_inputs() {
    cp "$CORE" core
    ln core hard
    ln -s core soft
    spares core 2 '"$HEAPWARD" html core -o hard'
    spares core 2 '"$HEAPWARD" html core -o soft'
    spares core 2 '"$HEAPWARD" html - -o core <core'
    spares core 2 '"$HEAPWARD" html core -o - >>core'
    spares "$SCRATCH/program" 2 '"$HEAPWARD" html core -o "${CORE%/*}/program"'
}

printing_spares_inputs() {
    ulimit -f 100000
    echo 'a line' >log
    cp "$CORE" core
    spares log 2 '"$HEAPWARD" symbolize log >>log'
    spares log 2 '"$HEAPWARD" symbolize <log >>log'
    spares core 2 '"$HEAPWARD" dump core 1<>core'
    # shellcheck disable=SC2094 # an address, not an input
    "$HEAPWARD" explain core 0x10 >0x10
}

trace_spares_its_inputs() {
    cp "$(type -P true)" program
    echo data >input
    spares program 125 'PATH=$PWD "$HEAPWARD" trace -o program -- program'
    spares input 125 '"$HEAPWARD" trace -o ./input -- cat input'
    spares input 125 '"$HEAPWARD" trace -o input -- cat <input'
    "$HEAPWARD" trace -o word -- echo word
    "$HEAPWARD" trace -o word -- echo word
}

snapshot_spares_the_program() {
    cp "$SUBJECT" program
    SUBJECT=./program start_subject rest
    spares program 2 "\"\$HEAPWARD\" snapshot $pid -o program"
}

check "there is a private core" makes_a_core
check "a page with heap bytes is private, new or not" stays_private html "$CORE" --contents
check "so is a snapshot" snapshot_stays_private
check "other pages follow the umask, or keep their mode" other_pages_follow_the_umask
check "a file that cannot be replaced is overwritten" mounted_file_is_overwritten
check "html spares its core and its program" html_spares_its_inputs
check "standard output may not be an input" printing_spares_inputs
check "trace spares the program and its input" trace_spares_its_inputs
check "snapshot spares the program" snapshot_spares_the_program
finish
