/* The verifier: one sweep for the exit check, the tests, the fuzzers and the core reader.  The program may
 * be running meanwhile, or have been stopped at any instruction, so a slot is reported only if its word
 * stays the same while its bytes are read. */
#pragma once

#include "libmcheck/format/view.h"

struct verifier {
    void (*found)(void *context, const struct finding *finding);
    void *context;
    /* No thread is inside the arena, so its counts and maps must agree with each other too. */
    bool settled;

    /* Set by a sweep. */
    bool incomplete; /* the view lacked something */
    size_t findings;
};

void verify_span(struct verifier *verifier, const struct span_view *span);

/* The heap's own tables, and each of its spans. */
void verify_heap(struct verifier *verifier, const struct view *view, const struct heap_view *heap);

/* Passes on the outcome of opening a record: an invalid one is a finding.  True if it was opened. */
bool verify_reading(struct verifier *verifier, enum reading reading, uint64_t address, uint16_t arena,
                    const char *structure);
