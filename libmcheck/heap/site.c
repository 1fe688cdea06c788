#include "libmcheck/heap/site.h"

#include "libmcheck/heap/root.h"
#include "libmcheck/heap/settings.h"
#include "libmcheck/rt/lock.h"
#include "libmcheck/rt/stack.h"

enum {
    BUCKET_BITS = 13,
    DEEP_SITES = SITES / 8 * 7, /* the rest is kept for allocating sites of one frame, which matter most */
    TRIAL_CALLS = 255,
};

enum evidence { SEEN_ONCE = 1, SEVERAL_SIZES = 2, SEVERAL_CALLERS = 4, WRAPPER = 7 };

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
    uint64_t hash = ((uint64_t)allocated_at << 32 | freed_at) * UINT64_C(0x9e3779b97f4a7c15);
    uint32_t *bucket = &buckets[hash >> (64 - BUCKET_BITS)];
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

static void weigh(struct site_entry *entry, uint32_t stack, size_t size)
{
    if (entry->evidence & SEEN_ONCE)
        entry->evidence |= (uint8_t)((entry->last_size != (uint16_t)size ? SEVERAL_SIZES : 0) |
                                     (entry->site != stack ? SEVERAL_CALLERS : 0));
    entry->evidence |= SEEN_ONCE;
    entry->last_size = (uint16_t)size;
    entry->site = stack;
    entry->calls_left--;
}

static uint32_t site_of_stack(struct site_cache *cache, uint32_t stack)
{
    uint64_t key = site_key_stack(stack);
    struct site_entry *entry = site_entry_for(cache, key);
    if (unlikely(entry->key != key))
        *entry = (struct site_entry){.key = key, .site = intern(stack, 0, DEEP_SITES)};
    return entry->site;
}

static uint32_t site_of_first_frame(const struct caller *caller)
{
    return intern(stack_capture(*caller, 1), 0, SITES);
}

uint32_t site_allocating(struct site_cache *cache, const struct caller *caller, size_t size, bool growing)
{
    uint64_t key = site_key_allocating(caller->ip);
    struct site_entry *entry = site_entry_for(cache, key);
    if (entry->key == key && !growing)
        return entry->site;
    if (entry->key != site_key_wrapper(caller->ip))
        *entry = (struct site_entry){.key = site_key_wrapper(caller->ip), .calls_left = TRIAL_CALLS};
    if (growing)
        entry->calls_left = TRIAL_CALLS;
    if (unlikely(entry->calls_left == 0 && entry->evidence != WRAPPER)) {
        *entry = (struct site_entry){.key = key, .site = site_of_first_frame(caller)};
        return entry->site;
    }

    uint32_t stack = stack_capture(*caller, settings.stack_depth);
    if (entry->evidence != WRAPPER)
        weigh(entry, stack, size);
    uint32_t site = site_of_stack(cache, stack);
    return likely(site != 0) ? site : site_of_first_frame(caller);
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
