#include "libmcheck/arena/arenas.h"

#include "libmcheck/pages/settings.h"
#include "libmcheck/rt/os/os.h"
#include "libmcheck/rt/probe.h"

enum {
    ARENAS_PER_CPU = 2,
    REPLACEMENTS = 16, /* more arenas, to stand in for corrupt ones, unless the user has set a limit */
};

static unsigned count, context_arenas;
static struct arena *context_arena;

/* These exist even when no memory can be had. */
static struct arena first_arena, pool_arena = {.record.id = POOL_ARENA},
                                 fallback_arena = {.record.id = FALLBACK_ARENA};

static void publish(struct arena *arena, unsigned id)
{
    __atomic_store_n(&root.arenas[id], &arena->record, __ATOMIC_RELEASE);
}

static struct arena *add_arena(bool serves_contexts)
{
    struct arena *arena = count == 0 ? &first_arena : os_map_internal(sizeof *arena);
    if (!arena)
        return NULL;
    arena->serves_contexts = serves_contexts;
    arena->record.id = count;
    publish(arena, count);
    __atomic_store_n(&count, count + 1, __ATOMIC_RELAXED);
    PROBE(arena_new, arena->record.id);
    return arena;
}

void arenas_start(void)
{
    add_arena(false);
}

struct arena *arenas_first(void)
{
    return arenas_by_id(0);
}

struct arena *arenas_next(const struct arena *arena)
{
    if (arena == &fallback_arena)
        return NULL;
    return arenas_by_id(arena->record.id + 1) ?: (arena != &pool_arena ? arenas_by_id(POOL_ARENA) : NULL) ?: arenas_by_id(FALLBACK_ARENA);
}

unsigned arenas_count(void)
{
    return __atomic_load_n(&count, __ATOMIC_RELAXED);
}

static bool may_add_arena(size_t healthy)
{
    size_t limit = TUNABLE(arena_max);
    if (limit != AUTOMATIC)
        return count - context_arenas < limit && count < POOL_ARENA;
    limit = min_size((size_t)settings.cpus * ARENAS_PER_CPU, POOL_ARENA - REPLACEMENTS);
    return healthy < limit && count < limit + REPLACEMENTS;
}

struct arena *arenas_fallback(void)
{
    if (!arenas_by_id(FALLBACK_ARENA))
        publish(&fallback_arena, FALLBACK_ARENA);
    PROBE(mmap_fallback, 0);
    return &fallback_arena;
}

struct arena *arenas_pool(void)
{
    if (unlikely(!arenas_by_id(POOL_ARENA)))
        publish(&pool_arena, POOL_ARENA);
    return &pool_arena;
}

static struct arena *choose(void)
{
    struct arena *quietest = NULL;
    size_t healthy = 0;
    for (unsigned id = 0; id < count; id++) {
        struct arena *arena = arenas_by_id(id);
        if (!arena_serves_malloc(arena))
            continue;
        healthy++;
        if (!quietest || arena->record.threads < quietest->record.threads)
            quietest = arena;
    }
    struct arena *added =
        (!quietest || quietest->record.threads > 0) && may_add_arena(healthy) ? add_arena(false) : NULL;
    if (added)
        return added;
    if (!quietest)
        return arenas_fallback();
    PROBE(arena_reuse, quietest->record.id, quietest->record.threads);
    return quietest;
}

struct arena *arenas_attach(void)
{
    lock_rank(RANK_ARENAS);
    struct arena *arena = choose();
    __atomic_fetch_add(&arena->record.threads, 1, __ATOMIC_RELAXED); /* statistics read it without the lock */
    unlock_rank(RANK_ARENAS);
    return arena;
}

void arenas_detach(struct arena *arena)
{
    lock_rank(RANK_ARENAS);
    __atomic_fetch_sub(&arena->record.threads, 1, __ATOMIC_RELAXED);
    unlock_rank(RANK_ARENAS);
}

struct arena *arenas_any_healthy(void)
{
    for (struct arena *arena = arenas_first(); arena; arena = arenas_next(arena))
        if (arena_serves_malloc(arena))
            return arena;
    struct arena *arena = arenas_attach();
    arenas_detach(arena);
    return arena;
}

struct arena *arenas_for_contexts(void)
{
    /* Acquire: pairs with the release below. */
    struct arena *arena = __atomic_load_n(&context_arena, __ATOMIC_ACQUIRE);
    if (likely(arena && !arena_is_corrupt(arena)))
        return arena;
    lock_rank(RANK_ARENAS);
    arena = context_arena;
    if (!arena || arena_is_corrupt(arena)) {
        arena = context_arenas < REPLACEMENTS / 2 && count < POOL_ARENA ? add_arena(true) : NULL;
        context_arenas += arena != NULL;
        __atomic_store_n(&context_arena, arena, __ATOMIC_RELEASE);
    }
    unlock_rank(RANK_ARENAS);
    return arena ? arena : arenas_fallback();
}

void arenas_lock_all(void)
{
    lock_rank(RANK_ARENAS);
    for (unsigned id = 0; id < count; id++)
        lock_another(&arenas_by_id(id)->lock, RANK_ARENA);
    lock_another(&pool_arena.lock, RANK_ARENA);
    arena_lock_fallback(&fallback_arena);
}

void arenas_unlock_all(void)
{
    arena_unlock_fallback(&fallback_arena);
    arena_unlock(&pool_arena);
    for (unsigned id = 0; id < count; id++)
        arena_unlock(arenas_by_id(id));
    unlock_rank(RANK_ARENAS);
}
