/* The long quarantine: one queue for the process, bounded in bytes, where freed blocks wait before they go
 * back to their spans.  Blocks join it in batches, so that its lock is seldom taken. */
#pragma once

#include "libmcheck/arena/call.h"
#include "libmcheck/arena/span.h"

enum { QUARANTINE_BATCH = 64, QUARANTINE_BATCH_BYTES = 64 << 10 };

struct quarantine_batch {
    size_t count, bytes;
    char *slots[QUARANTINE_BATCH];
};

/* Whether the batch can take one more without having to be flushed. */
HOT_INLINE bool quarantine_has_room(const struct quarantine_batch *batch, size_t slot_size)
{
    return batch->count + 1 < QUARANTINE_BATCH && batch->bytes + slot_size < QUARANTINE_BATCH_BYTES;
}

/* The counts are stored atomically only so that statistics may read them from another thread. */
HOT_INLINE void quarantine_put(struct quarantine_batch *batch, char *slot, size_t slot_size)
{
    batch->slots[batch->count] = slot;
    __atomic_store_n(&batch->count, batch->count + 1, __ATOMIC_RELAXED);
    __atomic_store_n(&batch->bytes, batch->bytes + slot_size, __ATOMIC_RELAXED);
}

void quarantine_add(struct quarantine_batch *batch, char *slot, size_t slot_size, struct call *call);
void quarantine_flush(struct quarantine_batch *batch, struct call *call);

/* Lets everything go, when memory is short. */
void quarantine_empty(struct call *call);

void quarantine_count(size_t *slots, size_t *bytes);
