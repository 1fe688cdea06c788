#include "libmcheck/alloc/tick.h"

#include "libmcheck/alloc/idle.h"
#include "libmcheck/cache/thread.h"
#include "libmcheck/rt/os/clock.h"

enum { LONGEST_INTERVAL = 2048 };

static NOINLINE bool tick(struct call *call)
{
    struct thread *thread = call->thread;
    uint32_t now = clock_milliseconds();
    uint64_t allocation = thread->ticks_at + 1, since_last = allocation - thread->ticked_at;
    bool sample = choice_samples(&thread->chooser, allocation);

    /* The more often a thread allocates, the less often it needs to look at the clock. */
    bool busy = now - thread->last_tick < PERIOD_MILLISECONDS / 16;
    thread->interval =
        (uint32_t)clamp_size(busy ? 2 * thread->interval : 0, SHORTEST_INTERVAL, LONGEST_INTERVAL);
    thread->last_tick = now;
    thread->countdown = (int32_t)min_size(thread->interval, thread->chooser.next_sample - allocation - 1);
    thread->ticked_at = allocation;
    thread->ticks_at = allocation + (uint64_t)thread->countdown;
    idle_at_tick(call, now, since_last);
    return sample;
}

bool tick_count(struct call *call)
{
    return --call->thread->countdown < 0 && tick(call);
}
