#!/usr/bin/env bash
# Every correct program runs unharmed under the tracer, and leaves a trace that reads whole.
# shellcheck source=tests/support/traces.sh
. "$SOURCE_DIR/tests/support/traces.sh"

runs_traced() {
    record "$BUILD_DIR/tests/correct/$1"
    expect_profile '.complete and .allocations > 0'
}

for source in "$SOURCE_DIR"/tests/correct/*.c "$SOURCE_DIR"/tests/correct/*.cc; do
    name=$(basename "${source%.*}")
    # These two ask more of an allocator than glibc gives.
    [[ $name == memory_return || $name == sparse_buffers ]] || check "$name" runs_traced "$name"
done
finish
