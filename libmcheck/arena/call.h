/* One call from the program, on its way down the general path.  The heap never reports: a check that fails
 * leaves its finding here, and process/ deals with it once every lock has been dropped.  A call holds one
 * finding, so work that might raise a second is left for another time. */
#pragma once

#include "libmcheck/format/finding.h"
#include "libmcheck/rt/os/machine.h"

struct call {
    struct caller caller;
    struct thread *thread;
    enum moment moment;
    bool nested;   /* in another call of the same thread, which a signal handler has interrupted */
    bool may_lock; /* false if that other call may hold a lock */
    bool failed;
    struct finding finding; /* valid only if `failed` */
};

/* For after `call->finding` has been filled in. */
static inline void call_fail(struct call *call, enum moment moment)
{
    call->failed = true;
    call->finding.moment = (uint8_t)moment;
}
