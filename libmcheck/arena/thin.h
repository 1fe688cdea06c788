/* Thinning: giving back the free pages inside a span that a few blocks keep from becoming empty.  A slot on
 * those pages still names the block that it held, and has zeros in place of its poison, so a late write or a
 * second free is found as before.  A late read is not, so only the fast level thins, whose poison is one
 * chunk.  Everything here runs under the arena's lock. */
#pragma once

#include "libmcheck/arena/arena.h"

/* Not for an empty span, whose links are in use for the queue of those. */
static inline bool thin_is_queued(const struct arena *arena, const struct span *span)
{
    return span->older || arena->thinnable.oldest == span;
}

/* A span that has got slots back, and is not empty, joins the queue once most of it is free. */
static inline void thin_enqueue(struct arena *arena, struct span *span)
{
    if (4 * span->free_count >= 3u * span->slot_count && !(span->flags & SPAN_FULL_CHECKS) &&
        !thin_is_queued(arena, span))
        span_queue_add(&arena->thinnable, span);
}

/* It leaves when a slot is taken from it, and before it is filed as empty. */
static inline void thin_dequeue(struct arena *arena, struct span *span)
{
    if (thin_is_queued(arena, span)) {
        span_queue_remove(&arena->thinnable, span);
        arena->is_thinning &= arena->thinnable.oldest != NULL;
    }
}

/* Thins spans, oldest first, until `wanted` bytes have gone back or `call` fails.  Returns whether any did.
 */
bool arena_thin(struct arena *arena, struct call *call, size_t wanted);

/* Makes ordinary free slots again of those that have just been taken from a SPAN_THINNED span.  They were
 * taken lowest first, so each has a fence before it. */
void thin_restore(struct arena *arena, struct span *span, const struct cached_slot *slots, size_t count);

/* The size of a span's thinned slots. */
size_t thinned_bytes_of(const struct span *span);
