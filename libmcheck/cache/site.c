#include "libmcheck/cache/site.h"

#include "libmcheck/guard/suspects.h"
#include "libmcheck/pages/root.h"
#include "libmcheck/rt/os/lock.h"
#include "libmcheck/rt/unwind/stack.h"

enum {
    BUCKET_BITS = 13,
    DEEP_SITES = SITES / 8 * 7, /* the rest is kept for allocating sites of one frame, which matter most */
    MOST_MISSES = 512,
    MISSES_PER_PERIOD = 128,
};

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
    uint64_t pair = (uint64_t)allocated_at << 32 | freed_at;
    uint32_t *bucket = &buckets[pair * UINT64_C(0x9e3779b97f4a7c15) >> (64 - BUCKET_BITS)];
    uint32_t site = find(bucket, allocated_at, freed_at);
    if (site != 0 || __atomic_load_n(&root.site_count, __ATOMIC_RELAXED) >= limit)
        return site;

    lock_rank(RANK_SITES);
    site = find(bucket, allocated_at, freed_at);
    if (site == 0 && root.site_count < limit) {
        site = root.site_count;
        root.sites[site] = (struct site){allocated_at, freed_at, *bucket};
        __atomic_store_n(&root.site_count, site + 1, __ATOMIC_RELEASE); /* pairs with root_open */
        __atomic_store_n(bucket, site, __ATOMIC_RELEASE);
    }
    unlock_rank(RANK_SITES);
    return site;
}

static uint32_t site_of_first_frame(const struct caller *caller)
{
    return intern(stack_of_one_frame(caller->ip), 0, SITES);
}

HOT_INLINE struct site_step *load_step(struct site_cache *cache, uintptr_t return_address, uint32_t inner)
{
    uint64_t key = site_step_key(return_address, inner);
    struct site_step *step = site_step(cache, return_address, inner);
    if (unlikely(step->key != key)) {
        uint32_t stack = stack_push(inner, return_address);
        *step = (struct site_step){
            .key = key, .stack = stack, .rule = stack_outer_rule(stack), .calls_left = TRIAL_CALLS};
    }
    return step;
}

static bool can_afford(struct site_cache *cache, uintptr_t return_address, uint32_t inner)
{
    if (likely(site_step(cache, return_address, inner)->key == site_step_key(return_address, inner)))
        return true;
    if (cache->misses >= MOST_MISSES)
        return false;
    cache->misses++;
    return true;
}

/* As site_by_steps, by any rule, and filling in the steps that the cache lacks. */
static uint32_t site_by_walking(struct site_cache *cache, struct site_step *step, const struct caller *caller)
{
    struct caller frame = *caller;
    bool stuck = false;
    for (unsigned depth = 1; depth < SITE_DEPTH; depth++) {
        if (!stack_step(&frame, step->rule)) {
            stuck = step->rule.kind != STACK_RULE_NONE;
            break;
        }
        if (!can_afford(cache, frame.ip, step->stack))
            break;
        step = load_step(cache, frame.ip, step->stack);
    }
    if (unlikely(!stuck && step->site == 0))
        step->site = intern(step->stack, 0, DEEP_SITES);
    uint32_t site = unlikely(stuck) ? intern(stack_capture(*caller, SITE_DEPTH), 0, DEEP_SITES) : step->site;
    return likely(site != 0 && step->stack != 0) ? site : site_of_first_frame(caller);
}

void site_cache_start_period(struct site_cache *cache)
{
    cache->misses = (uint32_t)excess_over(cache->misses, MISSES_PER_PERIOD);
    for (struct site_step *step = cache->steps; step < cache->steps + COUNT_OF(cache->steps); step++) {
        if (step->evidence != IS_A_WRAPPER)
            continue;
        step->calls_left = WRAPPER_ALLOWANCE;
        struct site_entry *entry = site_allocating_entry(cache, step->key);
        if (entry->key == step->key)
            entry->key = 0;
    }
}

uint32_t site_allocating(struct site_cache *cache, const struct caller *caller, size_t size, bool growing)
{
    struct site_entry *entry = site_allocating_entry(cache, caller->ip);
    if (entry->key == caller->ip) {
        if (!growing)
            return word_site(entry->word);
        entry->key = 0;
    }
    cache->misses -= growing && cache->misses > 0;
    struct site_step *first = can_afford(cache, caller->ip, 0) ? load_step(cache, caller->ip, 0) : NULL;
    /* A suspect's caller never gets an entry, since the path that uses those does not look for suspects. */
    if (first && first->calls_left < TRIAL_CALLS && (growing || suspects_may_include(caller->ip)))
        first->calls_left = TRIAL_CALLS;
    if (unlikely(!first || first->calls_left == 0)) {
        if (unlikely(suspects_may_include(caller->ip)))
            return site_of_first_frame(caller);
        *entry = (struct site_entry){caller->ip, word_make(SLOT_LIVE, 0, 0, site_of_first_frame(caller))};
        return word_site(entry->word);
    }
    uint32_t site = site_by_walking(cache, first, caller);
    /* An outer frame may have taken the first one's place in the cache. */
    if (first->key == caller->ip)
        site_count_walk(first, site, size);
    return site;
}

uint32_t site_add_freeing(struct site_cache *cache, uintptr_t return_address, uint32_t allocating_site)
{
    uint32_t site =
        intern(root.sites[allocating_site].allocated_at, stack_of_one_frame(return_address), DEEP_SITES)
            ?: allocating_site;
    *site_freeing_entry(cache, return_address, allocating_site) = (struct site_entry){
        site_freeing_key(return_address, allocating_site), word_make(SLOT_FREE, FREE_RELEASED, 0, site)};
    return site;
}
