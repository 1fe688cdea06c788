#include "libmcheck/cache/quarantine.h"

#include "libmcheck/arena/slots.h"
#include "libmcheck/guard/suspects.h"
#include "libmcheck/pages/page_map.h"
#include "libmcheck/pages/settings.h"
#include "libmcheck/rt/os/os.h"

#define SUSPECTS_QUARANTINE (16 * MIB)
#define MOST_ENTRIES (32 * MIB)

/* The queue has room for the budget's worth of slots this small. */
enum { TYPICAL_SLOT = 64 };

static struct {
    char **slots;
    size_t mask; /* the capacity, less one */
    size_t front, back;
    size_t bytes;
} queue;

/* Where other blocks skip the queue, those of suspect sites still wait in it. */
static size_t most_bytes(void)
{
    return max_size(TUNABLE(quarantine_bytes), suspects_want_quarantine() ? SUSPECTS_QUARANTINE : 0);
}

static bool make_queue(void)
{
    size_t entries = clamp_size(max_size(TUNABLE(quarantine_bytes), SUSPECTS_QUARANTINE) / TYPICAL_SLOT,
                                4 * QUARANTINE_BATCH, MOST_ENTRIES);
    queue.mask = ((size_t)1 << floor_log2(entries)) - 1;
    queue.slots = os_map_internal((queue.mask + 1) * sizeof *queue.slots);
    return queue.slots;
}

static struct cached_slot with_its_word(char *address, size_t *slot_size)
{
    struct span *span = page_map_span_of(address);
    *slot_size = span->slot_size;
    return (struct cached_slot){address, &span->words[span_slot_index(span, address)]};
}

/* Lets the oldest go, down to `kept` bytes and until another batch would fit.  Under the lock. */
static void release_oldest(size_t kept, struct call *call)
{
    for (size_t count = QUARANTINE_BATCH; count == QUARANTINE_BATCH;) {
        struct cached_slot leaving[QUARANTINE_BATCH];
        for (count = 0; count < QUARANTINE_BATCH; count++) {
            if (queue.bytes <= kept && queue.back - queue.front + QUARANTINE_BATCH <= queue.mask)
                break;
            size_t slot_size;
            leaving[count] = with_its_word(queue.slots[queue.front++ & queue.mask], &slot_size);
            queue.bytes -= slot_size;
        }
        arena_give_slots(call, leaving, count);
    }
}

void quarantine_flush(struct quarantine_batch *batch, struct call *call)
{
    if (batch->count == 0)
        return;
    lock_rank(RANK_QUARANTINE);
    if (queue.slots || make_queue()) {
        for (size_t i = 0; i < batch->count; i++)
            queue.slots[queue.back++ & queue.mask] = batch->slots[i];
        queue.bytes += batch->bytes;
        release_oldest(most_bytes(), call);
    } else {
        for (size_t i = 0, slot_size; i < batch->count; i++)
            arena_give_slots(call, (struct cached_slot[]){with_its_word(batch->slots[i], &slot_size)}, 1);
    }
    unlock_rank(RANK_QUARANTINE);
    __atomic_store_n(&batch->count, 0, __ATOMIC_RELAXED);
    __atomic_store_n(&batch->bytes, 0, __ATOMIC_RELAXED);
}

void quarantine_add(struct quarantine_batch *batch, char *slot, size_t slot_size, struct call *call)
{
    bool has_room = quarantine_has_room(batch, slot_size);
    quarantine_put(batch, slot, slot_size);
    if (!has_room)
        quarantine_flush(batch, call);
}

void quarantine_empty(struct call *call)
{
    lock_rank(RANK_QUARANTINE);
    if (queue.slots)
        release_oldest(0, call);
    unlock_rank(RANK_QUARANTINE);
}

void quarantine_count(size_t *slots, size_t *bytes)
{
    lock_rank(RANK_QUARANTINE);
    *slots += queue.back - queue.front;
    *bytes += queue.bytes;
    unlock_rank(RANK_QUARANTINE);
}
