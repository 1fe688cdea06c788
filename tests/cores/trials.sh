#!/bin/bash
# Short runs of the trials in tests/bench.
# shellcheck source=tests/cores/subject.sh
. "$SOURCE_DIR/tests/cores/subject.sh"

healthy() {
    [ "$1" = busy ] || need "$1"
    "$SOURCE_DIR/tests/bench/healthy-heaps" "$@"
}

damaged() {
    make_core core "$@" "$SUBJECT" abort >facts
    "$SOURCE_DIR/tests/bench/damaged-cores" 24 core
}

check "no finding in snapshots of 8 busy threads" healthy busy 5 glibc fast
check "no finding in snapshots of python3" healthy python3 2 glibc fast
check "damaged cores of glibc's heap get an answer or a message" damaged
check "damaged cores of libmcheck's heap get an answer or a message" damaged LD_PRELOAD="$LIBMCHECK"
finish
