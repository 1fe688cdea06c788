#include "libmcheck/alloc/idle.h"

#include "libmcheck/arena/arenas.h"
#include "libmcheck/arena/mapped.h"
#include "libmcheck/arena/purge.h"
#include "libmcheck/arena/thin.h"
#include "libmcheck/cache/threads.h"
#include "libmcheck/guard/pool.h"
#include "libmcheck/pages/trim.h"
#include "libmcheck/rt/os/clock.h"

/* With no trim threshold set, the arenas share this much idle memory, each within the two bounds below. */
#define SHARED_IDLE_BYTES (80 * MIB)
#define LEAST_IDLE_BYTES (4 * MIB)
#define MOST_IDLE_BYTES (40 * MIB)
/* An arena may instead keep twice what it has in use, up to this: a garbage-collected heap soon grows back
 * that far. */
#define REGROWTH_BYTES (128 * MIB)
/* Thinning starts once the spans that are mostly free add up to this.  Less is the ordinary slack of a busy
 * heap, and would soon be faulted in again. */
#define WORTH_THINNING (32 * MIB)
#define MAPPING_CACHE_BYTES (64 * MIB)

enum {
    IDLE_SHARE = 8, /* a very large arena may keep one part in this many */
    MAPPINGS_CACHED = 32,
    /* A process that allocates this often in a period will probably want its idle memory again, and keeps it
     * for this many periods. */
    BUSY_ALLOCATIONS = 10000,
    BUSY_PERIODS = 12,
};

static struct {
    uint32_t start; /* this and the next are relaxed: a late value only delays the work */
    uint64_t allocations;
    unsigned waited; /* periods since idle memory last went back */
} period;

/* Gives back all that is idle but `pad` bytes, if there are at least `threshold`.  Under the arena's lock. */
static bool give_back(struct arena *arena, struct call *call, size_t threshold, size_t pad, bool for_long)
{
    return arena_purge(arena, call, trim_length(arena_idle_bytes(arena), threshold, pad, span_step()),
                       for_long);
}

/* A thread that has freed much and now allocates little would otherwise keep that memory until a distant
 * tick. */
static void hasten_tick(struct thread *thread)
{
    if (thread->countdown > SHORTEST_INTERVAL) {
        thread->ticks_at -= (uint64_t)(thread->countdown - SHORTEST_INTERVAL);
        thread->countdown = SHORTEST_INTERVAL;
    }
}

static void after_free(struct arena *arena, struct call *call)
{
    size_t threshold = TUNABLE(trim_threshold), pad = TUNABLE(top_pad);
    arena_lock(arena);
    if (arena_is_corrupt(arena)) {
        threshold = pad = 0;
    } else if (arena->serves_contexts) {
        threshold = settings.context_cache;
        pad = threshold - threshold / 4;
    } else if (threshold == AUTOMATIC) {
        size_t used = arena->issued_bytes;
        threshold = clamp_size(SHARED_IDLE_BYTES / arenas_count(), LEAST_IDLE_BYTES, MOST_IDLE_BYTES);
        threshold = max_size(threshold, max_size(min_size(2 * used, REGROWTH_BYTES), used / IDLE_SHARE));
        pad = max_size(pad, threshold - threshold / IDLE_SHARE);
        hasten_tick(call->thread);
    }
    give_back(arena, call, threshold, pad, false);
    arena_unlock(arena);
}

/* Only at a new peak.  Below it, the spans that are mostly free may be the next to be filled again. */
static void thin_for_growth(struct arena *arena, struct call *call)
{
    arena->is_thinning |=
        arena->thinnable.bytes >= max_size(WORTH_THINNING, arena_held_bytes(arena) / IDLE_SHARE);
    if (arena->is_thinning)
        arena_thin(arena, call, 4 * GROWTH_STEP);
}

static void after_growth(struct arena *arena, struct call *call)
{
    arena_lock(arena);
    if (arena->peak_bytes >= arena->settled_peak + GROWTH_STEP) {
        arena->settled_peak = arena->peak_bytes;
        /* The large and the mapped block that were freed last stay in quarantine, without their pages. */
        span_hollow_out(arena->last_large);
        if (!mapped_evict(call, max_size(mapped_totals().cached_blocks, 2) - 1, SIZE_MAX, 0))
            mapped_hollow_out_newest();
        size_t kept = max_size(TUNABLE(top_pad), excess_over(arena_idle_bytes(arena), 2 * GROWTH_STEP));
        /* Empty spans of small slots suit any small block, and will soon be used. */
        if (arena->empty[HEAP_DENSE].bytes < GROWTH_STEP)
            give_back(arena, call, 0, max_size(kept, arena->last_large ? arena->last_large->length : 0),
                      false);
    }
    thin_for_growth(arena, call);
    arena_unlock(arena);
}

void idle_review(struct call *call)
{
    if (call->cached_a_mapping) {
        mapped_evict(call, MAPPINGS_CACHED, MAPPING_CACHE_BYTES, 0);
        hasten_tick(call->thread);
    }
    for (unsigned id = call->first_emptied; id <= call->last_emptied; id++)
        if (arenas_by_id(id))
            after_free(arenas_by_id(id), call);
    struct arena *grown = call->grown;
    if (grown && call->may_lock && !grown->serves_contexts && TUNABLE(trim_threshold) == AUTOMATIC)
        after_growth(grown, call);
}

bool idle_may_cache(const struct span *span)
{
    /* Whoever sets a threshold expects free to unmap, as it does in glibc. */
    return !settings.full_checks && span->context == 0 && span->length <= MAPPING_CACHE_BYTES / 2 &&
           TUNABLE(mmap_threshold) == AUTOMATIC && TUNABLE(trim_threshold) >= span->length;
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
    struct set *set = thread_take_set(call, NO_CLASS);
    if (!set->shared)
        drain(set, call);
    thread_release_set(set);
}

/* If `due`, gives back the memory that was idle throughout the period. */
static void end_arenas_period(struct arena *arena, struct call *call, bool due)
{
    arena_lock(arena);
    size_t needed = excess_over(arena_idle_bytes(arena), arena->least_idle), pad = TUNABLE(top_pad);
    if (due)
        give_back(arena, call, 0, max_size(pad, needed + min_size(pad, MIB)), true);
    arena->least_idle = arena_idle_bytes(arena);
    arena_unlock(arena);
}

static bool period_is_over(uint32_t now)
{
    /* Another thread may have read the clock later than this one did. */
    uint32_t elapsed = now - __atomic_load_n(&period.start, __ATOMIC_RELAXED);
    return elapsed >= PERIOD_MILLISECONDS && elapsed <= -(uint32_t)PERIOD_MILLISECONDS;
}

static void end_period(struct call *call)
{
    threads_reclaim_sets(call);
    /* The clock is read again: owners get a whole period from the closing of their gates. */
    __atomic_store_n(&period.start, clock_milliseconds(), __ATOMIC_RELAXED);
    for_each_shared_set(set_end_period, call);
    bool busy = __atomic_exchange_n(&period.allocations, 0, __ATOMIC_RELAXED) >= BUSY_ALLOCATIONS;
    period.waited = busy ? (period.waited + 1) % BUSY_PERIODS : 0;
    /* A threshold that the user has set is a promise to keep what lies below it. */
    if (TUNABLE(trim_threshold) == AUTOMATIC)
        for (struct arena *arena = arenas_first(); arena; arena = arenas_next(arena))
            end_arenas_period(arena, call, period.waited == 0);
    if (period.waited == 0)
        mapped_evict(call, 0, 0, PERIOD_MILLISECONDS);
}

void idle_at_tick(struct call *call, uint32_t now, uint64_t allocations)
{
    struct thread *thread = call->thread;
    __atomic_fetch_add(&period.allocations, allocations, __ATOMIC_RELAXED);
    /* A thread's periods, and the process's, begin at the first tick. */
    if (thread->last_period == 0)
        thread->last_period = now;
    if (__atomic_load_n(&period.start, __ATOMIC_RELAXED) == 0)
        __atomic_store_n(&period.start, now, __ATOMIC_RELAXED);
    if (now - thread->last_period >= PERIOD_MILLISECONDS) {
        thread->last_period = now;
        for_own_set(set_end_period, call);
        thread->calls = 0;
    }
    if (period_is_over(now) && lock_try(&rank_locks[RANK_PERIOD].lock, RANK_PERIOD)) {
        if (period_is_over(now))
            end_period(call);
        unlock_rank(RANK_PERIOD);
    }
}

bool idle_give_back_all(struct call *call, size_t pad, bool desperate)
{
    for_own_set(set_drain, call);
    for_each_shared_set(set_drain, call);
    threads_purge_spare_sets();
    if (desperate)
        quarantine_empty(call);
    bool gave = mapped_evict(call, 0, 0, 0);
    if (desperate) {
        mapped_unreserve_all();
        pool_forget_freed(call);
    }
    /* The pool counts as part of the first arena, and so gets what that leaves of the pad. */
    size_t pad_for_pool = 0;
    for (struct arena *arena = arenas_first(); arena; arena = arenas_next(arena)) {
        size_t kept = arena->record.id == POOL_ARENA ? pad_for_pool : pad;
        arena_lock(arena);
        gave |= give_back(arena, call, 0, kept, true);
        if (arena == arenas_first())
            pad_for_pool = excess_over(pad, arena_idle_bytes(arena));
        if (arena->thinnable.bytes / 2 > pad)
            gave |= arena_thin(arena, call, SIZE_MAX);
        if (pad == 0)
            arena_unmap_empty_heaps(arena, false);
        arena_unlock(arena);
    }
    /* Nothing is left to review. */
    call->first_emptied = NO_ARENA;
    return gave;
}

void idle_note_address_limit(void)
{
    struct call call;
    if (!call_enter(&call, (struct caller){0}, MOMENT_PURGE))
        return;
    settings_refresh_address_limit();
    if (TUNABLE(address_limit) != SIZE_MAX)
        mapped_unreserve_all();
    call_leave(&call);
}
