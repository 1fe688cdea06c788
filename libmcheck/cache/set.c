#include "libmcheck/cache/set.h"

#include "libmcheck/pages/settings.h"
#include "libmcheck/rt/os/os.h"
#include "libmcheck/rt/unwind/module.h"

#include <errno.h>
#include <sched.h>
#include <string.h>

enum {
    MOST_SHARED_SETS = 64,
    /* So many owners have sets of full size.  Each time that their number doubles, their sets are halved. */
    FULL_SETS_PER_CPU = 2,
    EXTRA_FULL_SETS = 2,
    MOST_HALVINGS = 5,
};

static struct set *all_sets;
static size_t owners; /* under the threads' lock */

/* Entries are added under the first one's lock, so that fork sees them all. */
static struct set *shared_sets[MOST_SHARED_SETS];
static unsigned shared_count;

static char first_set[sizeof(struct set) + MAGAZINE_PLACES * sizeof(struct cached_slot)]
    __attribute__((aligned(CACHE_LINE)));

static void init_magazines(struct set *set)
{
    struct cached_slot *slots = set->slots;
    for (unsigned size_class = 0; size_class < CLASSES; size_class++) {
        magazine_init(&set->magazines[size_class], size_class, slots);
        slots += magazine_places(size_class);
    }
    set->halvings = 0;
    ASSERT((size_t)((char *)slots - (char *)set) <= sizeof first_set);
}

static struct set *add_set(struct set *set, bool shared)
{
    if (!set)
        return NULL;
    init_magazines(set);
    set->shared = shared;
    set->next = __atomic_load_n(&all_sets, __ATOMIC_RELAXED);
    /* Release: pairs with sets_first. */
    while (!__atomic_compare_exchange_n(&all_sets, &set->next, set, true, __ATOMIC_RELEASE, __ATOMIC_RELAXED))
        continue;
    return set;
}

void sets_start(void)
{
    shared_count = (unsigned)min_size(settings.cpus, MOST_SHARED_SETS);
    shared_sets[0] = add_set((struct set *)first_set, true);
}

struct set *sets_first(void)
{
    return __atomic_load_n(&all_sets, __ATOMIC_ACQUIRE);
}

static unsigned halvings_for(size_t owner_count)
{
    size_t full_sets = (size_t)settings.cpus * FULL_SETS_PER_CPU + EXTRA_FULL_SETS;
    return owner_count <= full_sets ? 0 : floor_log2((owner_count - 1) / full_sets) + 1;
}

struct set *sets_give_one_to(struct thread *owner, bool may_crowd)
{
    if (halvings_for(owners + 1) > (may_crowd ? MOST_HALVINGS : 0))
        return NULL;
    struct set *set = sets_first();
    while (set && (set->shared || set->owner))
        set = set->next;
    if (!set && !(set = add_set(os_map_internal(sizeof first_set), false)))
        return NULL;
    set->owner = owner;
    set->is_resident = true;
    owners++;
    return set;
}

void set_take_from_owner(struct set *set, struct call *call)
{
    set_drain(set, call);
    set->owner = NULL;
    owners--;
}

void set_fit_to_crowd(struct set *set, struct call *call)
{
    unsigned halvings = halvings_for(owners);
    if (set->halvings == halvings)
        return;
    set->halvings = (uint8_t)halvings;
    set_drain(set, call);
    for (unsigned size_class = 0; size_class < CLASSES; size_class++)
        magazine_limit(&set->magazines[size_class], halvings);
}

void sets_purge_spare(void)
{
    for (struct set *set = sets_first(); set; set = set->next) {
        if (set->owner || !set->is_resident)
            continue;
        set->is_resident = false;
        /* Zeros are an empty cache of sites, and empty rings. */
        uintptr_t start = align_up((uintptr_t)&set->sites, os_page_size());
        os_purge((void *)start, align_up((uintptr_t)set + sizeof first_set, os_page_size()) - start);
    }
}

static struct set *shared_set(unsigned index)
{
    /* Acquire: pairs with the release below. */
    struct set *set = __atomic_load_n(&shared_sets[index], __ATOMIC_ACQUIRE);
    if (likely(set))
        return set;
    lock(&shared_sets[0]->lock, RANK_SET);
    if (!shared_sets[index])
        __atomic_store_n(&shared_sets[index], add_set(os_map_internal(sizeof first_set), true),
                         __ATOMIC_RELEASE);
    set = shared_sets[index] ? shared_sets[index] : shared_sets[0];
    set_unlock(shared_sets[0]);
    return set;
}

struct set *sets_lock_shared(void)
{
    int saved_errno = errno;
    unsigned home = (unsigned)sched_getcpu() % shared_count;
    errno = saved_errno;
    /* This CPU's set is locked already only if its last user was preempted, or has moved to another CPU. */
    struct set *set = shared_set(home);
    if (likely(lock_try(&set->lock, RANK_SET)))
        return set;
    struct set *other = shared_set((home + 1) % shared_count);
    if (lock_try(&other->lock, RANK_SET))
        return other;
    lock(&set->lock, RANK_SET);
    return set;
}

void sets_lock_all(void)
{
    for (unsigned i = 0; i < shared_count; i++)
        if (shared_sets[i])
            lock_another(&shared_sets[i]->lock, RANK_SET);
}

void sets_unlock_all(void)
{
    for (unsigned i = shared_count; i-- > 0;)
        if (shared_sets[i])
            set_unlock(shared_sets[i]);
}

void set_drain(struct set *set, struct call *call)
{
    quarantine_flush(&set->batch, call);
    for (unsigned size_class = 0; size_class < CLASSES; size_class++)
        magazine_drain(&set->magazines[size_class], call);
}

void set_end_period(struct set *set, struct call *call)
{
    for (struct magazine *magazine = set->magazines; magazine < set->magazines + CLASSES; magazine++)
        if (magazine_was_idle(magazine))
            magazine_drain(magazine, call);
    site_cache_start_period(&set->sites);
}

void set_abandon(struct set *set)
{
    memset(set->slots, 0, MAGAZINE_PLACES * sizeof *set->slots);
    init_magazines(set);
    set->batch.count = set->batch.bytes = 0;
    memset(&set->sites, 0, sizeof set->sites);
}

/* Relaxed: the gates are closed next, under the lock that an owner takes before it refreshes its set. */
static uint32_t expiries;

void sets_expire(void)
{
    __atomic_fetch_add(&expiries, 1, __ATOMIC_RELAXED);
}

void set_refresh(struct set *set, struct call *call)
{
    uint32_t changes = module_unload_count() + __atomic_load_n(&expiries, __ATOMIC_RELAXED);
    if (unlikely(set->changes_seen != changes)) {
        set->changes_seen = changes;
        memset(&set->sites, 0, sizeof set->sites);
        set_drain(set, call);
    }
}

void set_count(const struct set *set, size_t *slots, size_t *bytes)
{
    for (const struct magazine *magazine = set->magazines; magazine < set->magazines + CLASSES; magazine++) {
        size_t count = magazine_count(magazine);
        *slots += count;
        *bytes += count * magazine->slot_size;
    }
    *slots += __atomic_load_n(&set->batch.count, __ATOMIC_RELAXED);
    *bytes += __atomic_load_n(&set->batch.bytes, __ATOMIC_RELAXED);
}
