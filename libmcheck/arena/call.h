/* One call from the program, on its way down the slow path.  The layers below alloc/ neither report nor
 * decide when memory goes back.  They note here what they came upon, and call_finish acts on it once every
 * lock has been dropped.  A call holds one finding, so work that might raise a second is left for a later
 * call. */
#pragma once

#include "libmcheck/format/finding.h"
#include "libmcheck/rt/os/machine.h"

struct call {
    struct caller caller;
    struct thread *thread;
    enum moment moment;
    uint32_t stack; /* the caller's, once it has been captured; else 0 */
    bool nested;    /* in another call of the same thread, which a signal handler has interrupted */
    bool may_lock;  /* false if that other call may hold a lock */
    bool failed;
    bool cached_a_mapping;
    /* Spans have become empty in some of the arenas whose ids lie in this range, which may be empty. */
    uint16_t first_emptied, last_emptied;
    struct arena *grown;    /* past its peak, or while some spans are thinnable; or NULL */
    struct finding finding; /* valid only if `failed` */
};

/* For after `call->finding` has been filled in. */
static inline void call_fail(struct call *call, enum moment moment)
{
    call->failed = true;
    call->finding.moment = (uint8_t)moment;
}
