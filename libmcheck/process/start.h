/* Start-up.  malloc is called before any constructor, so the heap starts inside whichever call comes first,
 * and a thread is attached inside its first allocation. */
#pragma once

#include "libmcheck/cache/thread.h"

extern HIDDEN bool process_started;

void process_start_slowly(void);

static inline void process_start(void)
{
    /* Acquire: pairs with the release in process_start_slowly. */
    if (unlikely(!__atomic_load_n(&process_started, __ATOMIC_ACQUIRE)))
        process_start_slowly();
}

/* Gives the calling thread a record, which it gives up when it exits. */
void process_attach_thread(struct caller caller);
