/* Judging an access that is about to happen, or has just faulted. */
#pragma once

#include "libmcheck/heap/call.h"

/* How many bytes from `address` on may be touched: to the end of its live block; 0 in any other part of a
 * span; SIZE_MAX outside the heap.  It takes no lock. */
size_t access_room(const void *address);

/* Makes `call` fail with what an access to `address` has run out of or into.  False if it is in no span. */
bool access_explain(struct call *call, const void *address);

/* The same for a fault.  False if the page is not one that we made inaccessible. */
bool access_explain_fault(struct call *call, const void *address);

/* Opens the page of such a fault, so that the program can go on.  False if that cannot be done. */
bool access_lift(const void *address);
