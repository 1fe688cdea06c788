#include "libmcheck/cache/thread.h"

#include "libmcheck/arena/arenas.h"
#include "libmcheck/pages/settings.h"
#include "libmcheck/rt/os/os.h"
#include "libmcheck/rt/os/signals.h"

enum {
    CALLS_TO_BE_BUSY = 256,
    RECORDS_PER_MAPPING = 511,
    FEWEST_TO_REAP = 16,
};

struct thread new_thread = {.inside = true}, departed_thread = {.inside = true};
_Thread_local struct thread *current_thread = &new_thread;

static _Thread_local volatile unsigned open_calls;
/* A handler that could not wait is running inside the allocator, or has jumped out of there. */
static _Thread_local volatile bool was_interrupted;

static struct lock table_lock;
static bool gates_stay_closed;
static size_t attached, attached_after_reaping;

/* Records that have never been used.  The first needs no memory from the kernel. */
static struct thread first_record;
static struct thread *unused = &first_record;
static size_t unused_count = 1;

void threads_lock(void)
{
    lock(&table_lock, RANK_THREADS);
}

void threads_unlock(void)
{
    unlock(&table_lock, RANK_THREADS);
}

static struct thread *first_thread(void)
{
    return (struct thread *)root.threads;
}

static struct thread *next_thread(const struct thread *thread)
{
    return (struct thread *)thread->record.next;
}

static void set_ways(struct thread *thread, struct set *set)
{
    __atomic_store_n(&thread->usable, set, __ATOMIC_RELAXED);
    enum hot_path path = gates_stay_closed ? HOT_PATH_NONE : settings_hot_path();
    __atomic_store_n(&thread->gate, path == HOT_PATH_PLAIN ? set : NULL, __ATOMIC_RELAXED);
    __atomic_store_n(&thread->thorough_gate, path == HOT_PATH_THOROUGH ? set : NULL, __ATOMIC_RELAXED);
}

/* Opens the ways to the thread's set, first giving it one if any is to be had. */
static void claim_set(struct thread *thread)
{
    threads_lock();
    struct set *set = thread->owned ? thread->owned : sets_find_spare();
    if (set) {
        set->owner = thread;
        set_check_unloads(set);
    }
    thread->owned = set;
    thread->calls = set ? CALLS_TO_BE_BUSY : 0; /* so that it comes straight back when its gate is closed */
    set_ways(thread, set);
    threads_unlock();
}

struct set *thread_take_set(struct thread *thread)
{
    struct set *set = __atomic_load_n(&thread->usable, __ATOMIC_RELAXED);
    if (unlikely(!set) && thread_has_record(thread) && ++thread->calls >= CALLS_TO_BE_BUSY) {
        claim_set(thread);
        set = __atomic_load_n(&thread->usable, __ATOMIC_RELAXED);
    }
    if (unlikely(!set)) {
        set = sets_lock_shared();
        set_check_unloads(set);
    }
    return set;
}

static bool is_in_allocator(void)
{
    return open_calls > 0 || (thread_has_record(current_thread) && current_thread->inside);
}

bool call_enter(struct call *call, struct caller caller, enum moment moment)
{
    /* Field by field: an initialiser would clear the finding on every call. */
    call->caller = caller;
    call->moment = moment;
    call->failed = false;
    call->nested = is_in_allocator();
    call->may_lock = !call->nested || locks_held == 0;
    /* The interrupted call may be half way through a change to the thread's set. */
    call->thread = call->nested ? &departed_thread : current_thread;
    open_calls += call->may_lock;
    thread_enter(call->thread);
    return call->may_lock;
}

void call_leave(struct call *call)
{
    if (likely(thread_has_record(call->thread)))
        thread_leave(call->thread);
    open_calls -= call->may_lock;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    if (unlikely(deferred_signals) && !call->nested)
        thread_run_deferred(call);
}

void *thread_run_deferred(void *result)
{
    if (thread_has_record(current_thread))
        current_thread->signal_waits = false;
    signals_run_deferred();
    return result;
}

void call_run_handler(signal_handler *handler, int number, siginfo_t *info, void *context)
{
    if (was_interrupted || !is_in_allocator()) {
        handler(number, info, context);
    } else if (!(FAULT_SIGNALS & SIGNAL_BIT(number)) && signal_defer(handler, number, info, context)) {
        if (thread_has_record(current_thread))
            current_thread->signal_waits = true;
    } else {
        was_interrupted = true;
        handler(number, info, context);
        was_interrupted = false;
    }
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
        threads_lock();
        join_arena(thread, arenas_attach());
        arenas_detach(arena);
        threads_unlock();
    }
    return thread->arena;
}

/* The rest of the functions down to thread_attach are under the lock. */

static void take_back_set(struct thread *thread, struct call *call)
{
    set_ways(thread, NULL);
    if (thread->owned) {
        set_drain(thread->owned, call);
        thread->owned->owner = NULL;
        thread->owned = NULL;
    }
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
    threads_lock();
    if (attached >= max_size(2 * attached_after_reaping, FEWEST_TO_REAP))
        reap_dead_threads(call);
    struct thread *thread = spare_record();
    if (thread) {
        /* The first thread is as good as busy. */
        *thread = (struct thread){
            .record = {.next = thread->record.next, .id = os_thread_id()},
            .inside = true,
            .process = os_process_id(),
            .calls = attached++ == 0 ? CALLS_TO_BE_BUSY : 0,
            .random = seed,
            .until_sample = UINT64_MAX,
        };
        join_arena(thread, arenas_attach());
        current_thread = call->thread = thread;
    }
    threads_unlock();
    return thread;
}

void thread_detach(struct call *call)
{
    struct thread *thread = call->thread;
    current_thread = call->thread = &departed_thread;
    if (!thread_has_record(thread))
        return;
    threads_lock();
    retire_record(thread, call);
    attached_after_reaping = min_size(attached_after_reaping, attached);
    threads_unlock();
}

void threads_close_gates(bool for_good)
{
    struct call call;
    if (!call_enter(&call, (struct caller){0}, MOMENT_PURGE))
        return;
    threads_lock();
    gates_stay_closed |= for_good;
    for (struct set *set = sets_first(); set; set = set->next) {
        if (set->owner) {
            set_ways(set->owner, NULL);
            set->challenged = false; /* its owner has not had a whole period to answer */
        }
    }
    threads_unlock();
    /* No call that starts after this one returns may see an open gate. */
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    call_leave(&call);
}

void threads_reclaim_sets(struct call *call)
{
    threads_lock();
    for (struct set *set = sets_first(); set; set = set->next) {
        struct thread *owner = set->owner;
        if (!owner || owner == call->thread)
            continue;
        bool idle = set->challenged && !__atomic_load_n(&owner->usable, __ATOMIC_RELAXED) &&
                    !__atomic_load_n(&owner->inside, __ATOMIC_ACQUIRE);
        set_ways(owner, NULL);
        set->challenged = true;
        if (idle)
            take_back_set(owner, call);
    }
    threads_unlock();
}

void threads_forget_others(struct call *call)
{
    threads_lock();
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
    threads_unlock();
}
