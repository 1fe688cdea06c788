#include "libmcheck/alloc/tick.h"

#include "libmcheck/arena/arenas.h"
#include "libmcheck/arena/mapped.h"
#include "libmcheck/arena/purge.h"
#include "libmcheck/guard/guarded.h"
#include "libmcheck/pages/settings.h"
#include "libmcheck/rt/os/clock.h"
#include "libmcheck/rt/random.h"

enum {
    PERIOD_MILLISECONDS = 250,
    SHORTEST_INTERVAL = 16,
    LONGEST_INTERVAL = 2048,
    /* A process that allocates this often is likely to want its idle memory again, and gets more time. */
    BUSY_ALLOCATIONS = 10000,
    BUSY_PERIODS = 12,
};

static struct lock period_lock;
static uint32_t period_start, last_sample;
static uint64_t allocations; /* in this period, roughly */
static unsigned periods_waited;

static uint32_t since(const uint32_t *time, uint32_t now)
{
    uint32_t elapsed = now - __atomic_load_n(time, __ATOMIC_RELAXED);
    /* Another thread may have read the clock later than we did. */
    return elapsed > -(uint32_t)PERIOD_MILLISECONDS ? 0 : elapsed;
}

static void for_each_shared_set(void (*drain)(struct set *, struct call *), struct call *call)
{
    for (struct set *set = sets_first(); set; set = set->next) {
        if (set->shared && lock_try(&set->lock, RANK_SET)) {
            drain(set, call);
            set_unlock(set);
        }
    }
}

static void for_own_set(void (*drain)(struct set *, struct call *), struct call *call)
{
    struct set *set = thread_take_set(call->thread);
    if (!set->shared)
        drain(set, call);
    thread_release_set(set);
}

static void end_period(struct call *call, uint32_t now)
{
    if (!lock_try(&period_lock, RANK_PERIOD))
        return;
    if (since(&period_start, now) >= PERIOD_MILLISECONDS) {
        threads_reclaim_sets(call);
        /* Read again: the owners get a whole period from the closing of their gates. */
        __atomic_store_n(&period_start, clock_milliseconds(), __ATOMIC_RELAXED);
        for_each_shared_set(set_end_period, call);
        bool busy = __atomic_exchange_n(&allocations, 0, __ATOMIC_RELAXED) >= BUSY_ALLOCATIONS;
        periods_waited = busy ? (periods_waited + 1) % BUSY_PERIODS : 0;
        for (struct arena *arena = arenas_first(); arena; arena = arenas_next(arena))
            purge_end_period(arena, call, periods_waited == 0);
        if (periods_waited == 0)
            mapped_purge_older(call, now - PERIOD_MILLISECONDS);
    }
    unlock(&period_lock, RANK_PERIOD);
}

static bool sample_is_due(struct thread *thread, uint32_t now)
{
    bool first = thread->until_sample == UINT64_MAX;
    if (settings.sample_rate == 0)
        return false;
    /* This allocation counts too, or the sample would shift with the number of ticks, and so with the clock.
     */
    if (thread->until_sample > 0 && !first) {
        thread->until_sample--;
        return false;
    }
    thread->until_sample = random_below(&thread->random, 2 * settings.sample_rate - 1);
    if (first && thread->until_sample > 0)
        return false;
    if (since(&last_sample, now) < settings.sample_spacing)
        return false;
    __atomic_store_n(&last_sample, now, __ATOMIC_RELAXED);
    return true;
}

static NOINLINE bool tick(struct call *call)
{
    struct thread *thread = call->thread;
    uint32_t now = clock_milliseconds();
    __atomic_fetch_add(&allocations, thread->granted, __ATOMIC_RELAXED);
    bool busy = now - thread->last_tick < PERIOD_MILLISECONDS / 16;
    thread->interval =
        (uint32_t)clamp_size(busy ? 2 * thread->interval : 0, SHORTEST_INTERVAL, LONGEST_INTERVAL);
    thread->last_tick = now;

    bool sample = sample_is_due(thread, now);
    thread->countdown = (int32_t)min_size(thread->interval, thread->until_sample);
    thread->granted = (uint32_t)thread->countdown;
    if (settings.sample_rate > 0)
        thread->until_sample -= (uint64_t)thread->countdown;

    /* A thread's periods, and the process's, begin at the first tick. */
    if (thread->last_period == 0)
        thread->last_period = now;
    if (__atomic_load_n(&period_start, __ATOMIC_RELAXED) == 0)
        __atomic_store_n(&period_start, now, __ATOMIC_RELAXED);
    if (now - thread->last_period >= PERIOD_MILLISECONDS) {
        thread->last_period = now;
        for_own_set(set_end_period, call);
    }
    if (since(&period_start, now) >= PERIOD_MILLISECONDS)
        end_period(call, now);
    return sample;
}

bool tick_count(struct call *call)
{
    return thread_has_record(call->thread) && --call->thread->countdown < 0 && tick(call);
}

void tick_hasten(struct thread *thread)
{
    if (thread->countdown <= SHORTEST_INTERVAL)
        return;
    if (settings.sample_rate > 0)
        thread->until_sample += (uint64_t)(thread->countdown - SHORTEST_INTERVAL);
    thread->granted -= (uint32_t)(thread->countdown - SHORTEST_INTERVAL);
    thread->countdown = SHORTEST_INTERVAL;
}

bool give_back_everything(struct call *call, size_t pad, bool desperate)
{
    for_own_set(set_drain, call);
    for_each_shared_set(set_drain, call);
    if (desperate)
        quarantine_empty(call);
    bool gave = mapped_purge_all(call, desperate);
    for (struct arena *arena = arenas_first(); arena; arena = arenas_next(arena)) {
        if (desperate)
            guarded_forget_freed(arena, call);
        gave |= purge_all(arena, call, pad);
    }
    return gave;
}

void ticks_lock(void)
{
    lock(&period_lock, RANK_PERIOD);
}

void ticks_unlock(void)
{
    unlock(&period_lock, RANK_PERIOD);
}
