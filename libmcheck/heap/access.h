/* Judging an access that is about to happen, or has just faulted. */
#pragma once

#include "libmcheck/heap/call.h"
#include "libmcheck/heap/page_map.h"
#include "libmcheck/heap/span.h"

/* How many bytes from `address` on may be touched: to the end of its live block; 0 in any other part of a
 * span; SIZE_MAX outside the heap.  It takes no lock. */
HOT_INLINE size_t access_room(const void *address)
{
    const struct span *span = page_map_find(address);
    if (!span)
        return SIZE_MAX;
    size_t index = span_slot_index(span, address);
    const char *slot = span_slot(span, index);
    if (unlikely(slot > (const char *)address || index >= span->slot_count)) {
        /* The last bytes of a big slot round up; and in the lead-in there is no slot. */
        if (slot <= (const char *)address || --index >= span->slot_count)
            return 0;
        slot -= span->slot_size;
    }
    uint32_t word = word_load(&span->words[index]);
    if (unlikely(word_state(word) != SLOT_LIVE))
        return word_state(word) == SLOT_BUSY ? SIZE_MAX : 0;
    size_t slack = unlikely(word_slack(word) == SLACK_WIDE) ? span->details[index].slack : word_slack(word);
    return excess_over((uintptr_t)slot + span->slot_size - slack, (uintptr_t)address);
}

/* Makes `call` fail with what an access to `address` has run out of or into.  False if it is in no span. */
bool access_explain(struct call *call, const void *address);

/* The same for a fault.  False if the page is not one that we made inaccessible. */
bool access_explain_fault(struct call *call, const void *address);

/* Opens the page of such a fault, so that the program can go on.  False if that cannot be done. */
bool access_lift(const void *address);
