/* Thinning: giving back the free pages inside a span that a few blocks keep from becoming empty.  The slots
 * on those pages are verified, as in a span that is dissolved, and become unused again.  Everything here runs
 * under the arena's lock. */
#pragma once

#include "libmcheck/arena/arena.h"

static inline bool thin_is_queued(const struct arena *arena, const struct span *span)
{
    return span->older || arena->thinnable.oldest == span;
}

/* A span that has got slots back, and is not empty, joins the queue once most of it is free. */
static inline void thin_consider(struct arena *arena, struct span *span)
{
    if (4 * span->free_count >= 3u * span->slot_count && !thin_is_queued(arena, span))
        span_queue_add(&arena->thinnable, span);
}

/* It leaves when a slot is taken from it, and before it is filed as empty. */
static inline void thin_reprieve(struct arena *arena, struct span *span)
{
    if (thin_is_queued(arena, span))
        span_queue_remove(&arena->thinnable, span);
}

/* Thins spans, oldest first, until `wanted` bytes have gone back or `call` fails.  Returns whether any did.
 */
bool arena_thin(struct arena *arena, struct call *call, size_t wanted);
