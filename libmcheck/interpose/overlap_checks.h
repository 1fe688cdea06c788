/* Copies whose source and destination overlap, in the heap or anywhere else. */
#pragma once

#include "libmcheck/interpose/bounds.h"

void report_overlap(struct string_call *call, const char *first_shared, size_t shared);

/* The same pointer twice is allowed: compilers make such a memcpy of `*a = *b`. */
HOT_INLINE void check_overlap(struct string_call *call, const void *to, size_t written, const void *from,
                              size_t read)
{
    uintptr_t ahead = (uintptr_t)to - (uintptr_t)from, behind = -ahead;
    if (unlikely(ahead < read) && ahead != 0 && written > 0)
        report_overlap(call, to, min_size(read - ahead, written));
    else if (unlikely(behind < written) && behind != 0 && read > 0)
        report_overlap(call, from, min_size(written - behind, read));
}
