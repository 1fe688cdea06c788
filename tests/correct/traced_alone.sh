#!/usr/bin/env bash
# libmtrace in a build without the CLI, such as a cross-build.  TRACE_READER names a heapward from another
# build; with none, the traces are written but not read.
# shellcheck source=tests/support/traces.sh
. "$SOURCE_DIR/tests/support/traces.sh"

HEAPWARD=${TRACE_READER:-}
read -ra compiler <<<"$CC"

# Leaves the last file's profile in `profile.json`.
leaves_traces() {
    LD_PRELOAD=$LIBMTRACE MTRACE_OPTIONS=output=raw "$@"
    grep -qaF "${1##*/}" raw.*
    [ -n "$HEAPWARD" ] || skip "it ran, but no TRACE_READER is set"
    for file in raw.*; do
        summarise "$file"
        jq -c '{complete, allocations}' profile.json >>totals
    done
    jq -es 'all(.complete) and any(.allocations > 0)' totals
}

records_exactly() {
    "${compiler[@]}" -D_GNU_SOURCE -g -O2 -w -fno-builtin -pthread -o known "$SOURCE_DIR/tests/trace/known.c" -ldl
    leaves_traces ./known leak 3
    expect_profile ".allocations == 3 and .unfreed.bytes == 999 and
        (.by.unfreed[0].stack | .[0].line == $(leak_line) and any(.function == \"main\"))"
}

check "counts and stacks are exact" records_exactly
for source in "$SOURCE_DIR"/tests/correct/*.c "$SOURCE_DIR"/tests/correct/*.cc; do
    name=$(basename "${source%.*}")
    # These two ask more of an allocator than glibc gives.
    [[ $name == memory_return || $name == sparse_buffers ]] || check "$name" leaves_traces "$BUILD_DIR/tests/correct/$name"
done
finish
