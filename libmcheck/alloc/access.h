/* Judging an access that is about to happen or has just faulted, and a pointer that cannot be freed. */
#pragma once

#include "libmcheck/arena/block.h"
#include "libmcheck/arena/call.h"

/* How many bytes from `address` on may be touched: to the end of its live block; 0 in any other part of a
 * span; SIZE_MAX outside the heap.  It takes no lock. */
HOT_INLINE size_t access_room(const void *address)
{
    const struct span *span = page_map_find(address);
    if (!span)
        return SIZE_MAX;
    size_t index = span_slot_index(span, address);
    if (unlikely(index >= span->slot_count))
        return 0;
    uint32_t word = word_load(&span->words[index]);
    if (unlikely(word_state(word) != SLOT_LIVE))
        return word_state(word) == SLOT_BUSY ? SIZE_MAX : 0;
    /* Before the one slot of a span, the offset wraps. */
    size_t offset = (uintptr_t)address - (uintptr_t)span_slot(span, index);
    size_t size = slot_block_size(span, index, word);
    return likely(offset <= size) ? size - offset : 0;
}

/* Makes `call` fail with what an access to `address` has run out of or into.  False if it is in no span. */
bool access_explain(struct call *call, const void *address);

/* The same for a fault.  False if the page is not one that we made inaccessible. */
bool access_explain_fault(struct call *call, const void *address);

/* Opens the page of such a fault, so that the program can go on.  False if that cannot be done. */
bool access_lift(const void *address, enum access access);

/* Says why a pointer that block_find refused cannot be freed. */
void access_explain_pointer(struct call *call, const void *pointer);
