#include "libmcheck/cache/threads.h"

#include "libmcheck/arena/arenas.h"
#include "libmcheck/arena/granules.h"
#include "libmcheck/pages/settings.h"
#include "libmcheck/rt/os/os.h"
#include "libmcheck/rt/os/signals.h"

enum {
    /* A thread gets a set of its own after so many calls in one period.  Once the sets of full size are all
     * taken, it must make enough to repay the page faults of a new one. */
    CALLS_TO_BE_BUSY = 256,
    CALLS_IN_A_CROWD = 16384,
    RECORDS_PER_MAPPING = 511,
    FEWEST_TO_REAP = 16,
};

static bool gates_stay_closed;
static size_t attached, attached_after_reaping;

/* Records that have never been used.  The first needs no memory from the kernel. */
static struct thread first_record;
static struct thread *unused = &first_record;
static size_t unused_count = 1;

static struct thread *first_thread(void)
{
    return (struct thread *)root.threads;
}

static struct thread *next_thread(const struct thread *thread)
{
    return (struct thread *)thread->record.next;
}

/* Whether the level's hot path would do all that the settings ask. */
static bool hot_path_suits(void)
{
    if (gates_stay_closed || settings.own_poison || TUNABLE(perturb) != 0 ||
        settings_mmap_threshold() < CLASS_TABLE_LIMIT)
        return false;
    if (settings.level != LEVEL_FAST)
        return settings.level == LEVEL_FULL && TUNABLE(quarantine_bytes) > 0;
    return !settings.whole_stacks && !settings.check_family && !settings.check_size &&
           TUNABLE(quarantine_bytes) == 0;
}

/* NULL closes the gate.  Relaxed: see the top of threads.h. */
static void open_gate(struct thread *thread, struct set *set)
{
    __atomic_store_n(&thread->usable, set, __ATOMIC_RELAXED);
    __atomic_store_n(&thread->gates[settings.level != LEVEL_FAST], hot_path_suits() ? set : NULL,
                     __ATOMIC_RELAXED);
}

/* Counts a call that finds the gate closed, and returns whether to ask for a set. */
static bool should_claim_set(struct thread *thread)
{
    thread->calls = thread->calls % CALLS_IN_A_CROWD + 1;
    return thread->had_a_set || thread->calls == CALLS_TO_BE_BUSY || thread->calls == CALLS_IN_A_CROWD;
}

/* Opens the gate to the thread's set.  A thread that has shown itself busy first gets one, if any is to be
 * had; one that has lost its set by being idle must show that again. */
static void claim_set(struct thread *thread, struct call *call)
{
    lock_rank(RANK_THREADS);
    if (!thread->had_a_set)
        thread->owned = sets_give_one_to(thread, thread->calls == CALLS_IN_A_CROWD);
    struct set *set = thread->owned;
    if (set) {
        set_fit_to_crowd(set, call);
        set_refresh(set, call);
    }
    thread->had_a_set = set;
    open_gate(thread, set);
    unlock_rank(RANK_THREADS);
}

struct set *thread_take_set(struct call *call, unsigned size_class)
{
    struct thread *thread = call->thread;
    struct set *set = __atomic_load_n(&thread->usable, __ATOMIC_RELAXED);
    if (unlikely(!set) && thread_has_record(thread) && should_claim_set(thread)) {
        claim_set(thread, call);
        set = __atomic_load_n(&thread->usable, __ATOMIC_RELAXED);
    }
    if (unlikely(!set || (size_class != NO_CLASS && magazine_is_closed(&set->magazines[size_class])))) {
        set = sets_lock_shared();
        set_refresh(set, call);
    }
    return set;
}

static void join_arena(struct thread *thread, struct arena *arena)
{
    thread->arena = arena;
    thread->record.arena = arena->record.id;
}

struct arena *thread_arena(struct thread *thread)
{
    if (unlikely(!thread_has_record(thread)))
        return arenas_any_healthy();
    struct arena *arena = thread->arena;
    if (unlikely(arena_is_corrupt(arena))) {
        lock_rank(RANK_THREADS);
        join_arena(thread, arenas_attach());
        arenas_detach(arena);
        unlock_rank(RANK_THREADS);
    }
    return thread->arena;
}

/* The rest of the functions down to thread_attach are under the lock. */

static void take_back_set(struct thread *thread, struct call *call)
{
    open_gate(thread, NULL);
    if (thread->owned)
        set_take_from_owner(thread->owned, call);
    thread->owned = NULL;
}

static void retire_record(struct thread *thread, struct call *call)
{
    take_back_set(thread, call);
    arenas_detach(thread->arena);
    thread->record.id = 0;
    attached--;
}

/* A thread that first allocates in its last destructor never gets to detach.  A record that was made in
 * another process (the child of vfork, the parent of a raw clone) has an id that proves nothing. */
static void reap_dead_threads(struct call *call)
{
    uint32_t process = os_process_id();
    for (struct thread *thread = first_thread(); thread; thread = next_thread(thread))
        if (thread->record.id != 0 && thread->process == process && !os_thread_exists(thread->record.id))
            retire_record(thread, call);
    attached_after_reaping = attached;
}

static struct thread *spare_record(void)
{
    for (struct thread *thread = first_thread(); thread; thread = next_thread(thread))
        if (thread->record.id == 0)
            return thread;
    if (unused_count == 0) {
        unused = os_map_internal(RECORDS_PER_MAPPING * sizeof *unused);
        if (!unused)
            return NULL;
        unused_count = RECORDS_PER_MAPPING;
    }
    struct thread *thread = unused++;
    unused_count--;
    thread->record.next = root.threads;
    __atomic_store_n(&root.threads, &thread->record, __ATOMIC_RELEASE); /* for a reader outside the process */
    return thread;
}

bool thread_attach(struct call *call, uint64_t seed)
{
    lock_rank(RANK_THREADS);
    if (attached >= max_size(2 * attached_after_reaping, FEWEST_TO_REAP))
        reap_dead_threads(call);
    struct thread *thread = spare_record();
    if (thread) {
        /* The first thread gets a set of its own at once: most programs have no other. */
        *thread = (struct thread){
            .record = {.next = thread->record.next, .id = os_thread_id()},
            .inside = true,
            .process = os_process_id(),
            .calls = attached++ == 0 ? CALLS_TO_BE_BUSY - 1 : 0,
            .chooser.random = seed,
        };
        join_arena(thread, arenas_attach());
        current_thread = call->thread = thread;
    }
    unlock_rank(RANK_THREADS);
    return thread;
}

void thread_detach(struct call *call)
{
    struct thread *thread = call->thread;
    current_thread = call->thread = &departed_thread;
    if (!thread_has_record(thread))
        return;
    lock_rank(RANK_THREADS);
    retire_record(thread, call);
    attached_after_reaping = min_size(attached_after_reaping, attached);
    unlock_rank(RANK_THREADS);
}

void threads_close_gates(bool for_good)
{
    struct call call;
    if (!call_enter(&call, (struct caller){0}, MOMENT_PURGE))
        return;
    lock_rank(RANK_THREADS);
    gates_stay_closed |= for_good;
    for (struct set *set = sets_first(); set; set = set->next) {
        if (set->owner) {
            open_gate(set->owner, NULL);
            set->challenged = false; /* its owner has not had a whole period to answer */
        }
    }
    unlock_rank(RANK_THREADS);
    /* No call that starts after this one returns may see an open gate. */
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    call_leave(&call);
}

void threads_reclaim_sets(struct call *call)
{
    lock_rank(RANK_THREADS);
    sets_purge_spare();
    for (struct set *set = sets_first(); set; set = set->next) {
        struct thread *owner = set->owner;
        if (owner == call->thread)
            set_fit_to_crowd(set, call); /* as the others will, when they open their gates again */
        if (!owner || owner == call->thread)
            continue;
        bool idle = set->challenged && !__atomic_load_n(&owner->usable, __ATOMIC_RELAXED) &&
                    !__atomic_load_n(&owner->inside, __ATOMIC_ACQUIRE);
        open_gate(owner, NULL);
        set->challenged = true;
        if (idle)
            take_back_set(owner, call);
    }
    unlock_rank(RANK_THREADS);
}

void threads_purge_spare_sets(void)
{
    lock_rank(RANK_THREADS);
    sets_purge_spare();
    unlock_rank(RANK_THREADS);
}

void threads_forget_others(struct call *call)
{
    lock_rank(RANK_THREADS);
    for (struct thread *thread = first_thread(); thread; thread = next_thread(thread)) {
        if (thread == current_thread) {
            thread->record.id = os_thread_id();
            thread->process = os_process_id();
        } else if (thread->record.id != 0) {
            if (thread->owned && thread->inside)
                set_abandon(thread->owned);
            retire_record(thread, call);
        }
    }
    attached_after_reaping = attached;
    for (struct arena *arena = arenas_first(); arena; arena = arenas_next(arena))
        granules_after_fork(arena);
    unlock_rank(RANK_THREADS);
}
