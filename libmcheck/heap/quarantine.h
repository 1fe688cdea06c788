/* The long quarantine: one queue for the process, bounded in bytes, where freed blocks wait before they go
 * back to their spans.  Blocks join it in batches, so that its lock is seldom taken. */
#pragma once

#include "libmcheck/heap/call.h"
#include "libmcheck/heap/span.h"

enum { QUARANTINE_BATCH = 64 };

struct quarantine_batch {
    size_t count, bytes;
    char *slots[QUARANTINE_BATCH];
};

void quarantine_add(struct quarantine_batch *batch, char *slot, size_t slot_size, struct call *call);
void quarantine_flush(struct quarantine_batch *batch, struct call *call);

/* Lets everything go, when memory is short. */
void quarantine_empty(struct call *call);

void quarantine_count(size_t *slots, size_t *bytes);

void quarantine_lock(void);
void quarantine_unlock(void);
