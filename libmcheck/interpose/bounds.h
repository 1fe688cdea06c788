/* Holds a call into libc to the bounds of the blocks that it is given. */
#pragma once

#include "libmcheck/alloc/access.h"
#include "libmcheck/format/finding.h"

struct string_call {
    const char *function;
    struct caller caller;
    bool guards_only; /* report nothing that stops short of a guard page, as at the fast level */
    bool faulted;     /* the kernel has answered EFAULT */
    bool settled;     /* it has been reported, or is to be left alone */
    uint32_t
        offered; /* the size that the program gave for an address or an option, which the kernel replaces */
};

/* Reports that `length` bytes at `start` are touched, when only `room` may be.  If the program goes on, the
 * guard pages in the way have been lifted.  With a `room` of SIZE_MAX, only a guard page at `start` counts.
 */
void bounds_report(struct string_call *call, const void *start, size_t length, size_t room,
                   enum access access);

HOT_INLINE void bounds_check(struct string_call *call, const void *start, size_t length, enum access access)
{
    size_t room = access_room(start);
    if (unlikely(length > room))
        bounds_report(call, start, length, room, access);
}

HOT_INLINE void check_read(struct string_call *call, const void *start, size_t length)
{
    bounds_check(call, start, length, ACCESS_READ);
}

HOT_INLINE void check_write(struct string_call *call, void *start, size_t length)
{
    bounds_check(call, start, length, ACCESS_WRITE);
}

/* The first inaccessible address among `length` bytes at `start`, at or soon after the end of its block; or
 * NULL.  It asks the kernel. */
const char *bounds_find_guard(const void *start, size_t length, size_t room);

/* Says what the guard page at `address` guards, and lifts it.  False if it is not ours. */
bool bounds_lift_guard(const void *address, struct finding *finding);

/* Reports a finding as this call's. */
void bounds_report_finding(struct string_call *call, struct finding *finding);
