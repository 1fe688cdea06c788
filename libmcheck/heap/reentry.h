/* Calls from a signal handler that has interrupted its thread inside the heap, or has jumped out of there.
 * POSIX forbids them, but programs that log or exit from a handler get away with it under glibc, and must
 * not hang here.  The thread may hold any lock and be halfway through its set, so these use only the
 * fallback arena.  They check less: what they cannot do safely, they leave undone. */
#pragma once

#include "libmcheck/heap/allocate.h"

void *reentry_allocate(struct call *call, const struct request *request);

/* A block of any other arena is marked free, but its slot is never used again. */
void reentry_release(struct call *call, void *pointer);
