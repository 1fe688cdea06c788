/* The bounds of mem* and str* calls, at the full and guard levels. */
#pragma once

#include "libmcheck/alloc/access.h"
#include "libmcheck/format/finding.h"

struct string_call {
    const char *function;
    struct caller caller;
};

/* Reports that `length` bytes at `start` are about to be touched, when only `room` may be. */
void bounds_report(const struct string_call *string_call, const void *start, size_t length, size_t room,
                   enum access access);

HOT_INLINE void bounds_check(const struct string_call *string_call, const void *start, size_t length,
                             enum access access)
{
    size_t room = access_room(start);
    if (unlikely(length > room))
        bounds_report(string_call, start, length, room, access);
}
