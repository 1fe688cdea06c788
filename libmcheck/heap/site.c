#include "libmcheck/heap/site.h"

#include "libmcheck/heap/root.h"
#include "libmcheck/rt/lock.h"
#include "libmcheck/rt/stack.h"

enum {
    BUCKET_BITS = 13,
    DEEP_SITES = SITES / 8 * 7, /* the rest is kept for allocating sites of one frame, which matter most */
    TRIAL_CALLS = 255,
    WRAPPER_ALLOWANCE = 20000,
};

static struct lock table_lock;
static uint32_t buckets[1 << BUCKET_BITS];

static uint32_t find(const uint32_t *bucket, uint32_t allocated_at, uint32_t freed_at)
{
    /* Acquire: pairs with the release in intern. */
    uint32_t site = __atomic_load_n(bucket, __ATOMIC_ACQUIRE);
    while (site != 0 &&
           (root.sites[site].allocated_at != allocated_at || root.sites[site].freed_at != freed_at))
        site = root.sites[site].next;
    return site;
}

static uint32_t intern(uint32_t allocated_at, uint32_t freed_at, uint32_t limit)
{
    uint32_t *bucket = &buckets[site_hash((uint64_t)allocated_at << 32 | freed_at, BUCKET_BITS)];
    uint32_t site = find(bucket, allocated_at, freed_at);
    if (site != 0 || __atomic_load_n(&root.site_count, __ATOMIC_RELAXED) >= limit)
        return site;

    sites_lock();
    site = find(bucket, allocated_at, freed_at);
    if (site == 0 && root.site_count < limit) {
        site = root.site_count;
        root.sites[site] = (struct site){allocated_at, freed_at, *bucket};
        __atomic_store_n(&root.site_count, site + 1, __ATOMIC_RELEASE); /* pairs with root_open */
        __atomic_store_n(bucket, site, __ATOMIC_RELEASE);
    }
    sites_unlock();
    return site;
}

static uint32_t site_of_first_frame(const struct caller *caller)
{
    return intern(stack_capture(*caller, 1), 0, SITES);
}

static struct site_step *load_step(struct site_cache *cache, uintptr_t return_address, uint32_t inner)
{
    uint64_t key = site_key_outer(return_address, inner);
    struct site_step *step = site_step_for(cache, key);
    if (step->key != key) {
        uint32_t stack = stack_push(inner, return_address);
        *step = (struct site_step){
            .key = key, .stack = stack, .rule = stack_outer_rule(stack), .calls_left = TRIAL_CALLS};
    }
    return step;
}

/* Fills in the steps that site_by_steps lacked. */
static NOINLINE uint32_t site_by_walking(struct site_cache *cache, const struct caller *caller)
{
    struct caller frame = *caller;
    struct site_step *step = load_step(cache, frame.ip, 0);
    unsigned depth = 1;
    for (; depth < SITE_DEPTH && stack_step(&frame, step->rule); depth++)
        step = load_step(cache, frame.ip, step->stack);
    uint32_t site;
    if (depth < SITE_DEPTH && step->rule.kind != STACK_RULE_NONE)
        site = intern(stack_capture(*caller, SITE_DEPTH), 0, DEEP_SITES);
    else
        site = step->site = intern(step->stack, 0, DEEP_SITES);
    return site != 0 && step->stack != 0 ? site : site_of_first_frame(caller);
}

static void weigh(struct site_step *first, uint32_t site, size_t size)
{
    if (first->evidence & SEEN_ONCE)
        first->evidence |= (uint8_t)((first->last_size != (uint16_t)size ? SEVERAL_SIZES : 0) |
                                     (first->last_site != site ? SEVERAL_CALLERS : 0));
    first->evidence |= SEEN_ONCE;
    first->last_size = (uint16_t)size;
    first->last_site = site;
    if (first->evidence == IS_A_WRAPPER)
        first->calls_left = WRAPPER_ALLOWANCE;
}

void site_cache_start_period(struct site_cache *cache)
{
    for (struct site_step *step = cache->steps; step < cache->steps + COUNT_OF(cache->steps); step++) {
        if (step->evidence != IS_A_WRAPPER)
            continue;
        step->calls_left = WRAPPER_ALLOWANCE;
        struct site_entry *entry = site_entry_for(cache, step->key);
        if (entry->key == step->key)
            entry->key = 0;
    }
}

uint32_t site_allocating(struct site_cache *cache, const struct caller *caller, size_t size, bool growing)
{
    struct site_entry *entry = site_entry_for(cache, caller->ip);
    if (entry->key == caller->ip) {
        if (!growing)
            return entry->site;
        entry->key = 0;
    }
    struct site_step *first = load_step(cache, caller->ip, 0);
    if (growing && first->calls_left < TRIAL_CALLS)
        first->calls_left = TRIAL_CALLS;
    if (unlikely(first->calls_left == 0)) {
        *entry = (struct site_entry){caller->ip, site_of_first_frame(caller)};
        return entry->site;
    }
    first->calls_left--;
    uint32_t site = site_by_steps(cache, first, *caller);
    if (unlikely(site == 0))
        return site_by_walking(cache, caller); /* which may have taken the first frame's place in the cache */
    if (first->evidence != IS_A_WRAPPER)
        weigh(first, site, size);
    return site;
}

uint32_t site_freeing(struct site_cache *cache, const struct caller *caller, uint32_t allocating_site)
{
    uint64_t key = site_key_freeing(caller->ip, allocating_site);
    struct site_entry *entry = site_entry_for(cache, key);
    if (entry->key != key) {
        uint32_t site =
            intern(root.sites[allocating_site].allocated_at, stack_capture(*caller, 1), DEEP_SITES);
        *entry = (struct site_entry){.key = key, .site = site != 0 ? site : allocating_site};
    }
    return entry->site;
}

void sites_lock(void)
{
    lock(&table_lock, RANK_SITES);
}

void sites_unlock(void)
{
    unlock(&table_lock, RANK_SITES);
}
