#include "libmcheck/alloc/allocate.h"

#include "libmcheck/alloc/bump.h"
#include "libmcheck/alloc/idle.h"
#include "libmcheck/alloc/tick.h"
#include "libmcheck/arena/arenas.h"
#include "libmcheck/arena/damage.h"
#include "libmcheck/arena/granules.h"
#include "libmcheck/arena/large.h"
#include "libmcheck/arena/mapped.h"
#include "libmcheck/cache/threads.h"
#include "libmcheck/guard/pool.h"
#include "libmcheck/guard/suspects.h"
#include "libmcheck/rt/probe.h"

#include <string.h>

/* calloc clears a slot this small whatever it holds.  A larger one that is zero already stays untouched. */
#define ALWAYS_CLEARED (16 * KIB)
/* The most that padded blocks may take.  From half of this on, they get less padding. */
#define MOST_PADDED (64 * MIB)
/* Junk stops here in pages that are not yet resident, since a program may never touch most of a huge block.
 */
#define JUNK_IN_UNTOUCHED (4 * KIB)

static uint32_t callers_stack(struct call *call, unsigned depth)
{
    return call->stack ?: (call->stack = stack_capture(call->caller, depth));
}

struct origin origin_of_block(struct call *call, const struct span *span, size_t size)
{
    if (span->flags & SPAN_STACKS) {
        bool deeper = span->kind == SPAN_GUARDED && !settings.whole_stacks;
        return (struct origin){.stack =
                                   callers_stack(call, deeper ? WHOLE_STACK_DEPTH : settings.stack_depth)};
    }
    if (!call->may_lock)
        return (struct origin){0};
    struct set *set = thread_take_set(call, NO_CLASS);
    struct origin origin = {.site = site_allocating(&set->sites, &call->caller, size, false)};
    thread_release_set(set);
    return origin;
}

void fill_new_bytes(char *start, size_t size, bool untouched)
{
    size_t perturb = TUNABLE(perturb);
    if (perturb)
        memset(start, (uint8_t)~perturb, size);
    else if (settings.full_checks)
        pattern_fill(junk_pattern, start, untouched ? min_size(size, JUNK_IN_UNTOUCHED) : size);
}

static bool is_fresh(const struct span *span, size_t index)
{
    return span->kind != SPAN_SLOTS || word_is_free_as(word_load(&span->words[index]), FREE_FRESH);
}

/* Makes a slot that nobody else can take into the block that was asked for. */
static void *hand_out(struct span *span, size_t index, const struct request *request, struct origin origin)
{
    char *block = span_slot(span, index);
    bool untouched = span->flags & SPAN_ZEROED && request->size > ALWAYS_CLEARED && is_fresh(span, index);
    slot_issue(span, index, request->size, request->family, origin);
    if (request->zeroed)
        memset(block, 0, untouched ? PATTERN_SIZE : request->size);
    else
        fill_new_bytes(block, request->size, untouched);
    return block;
}

/* For a span of one block, or NULL. */
static void *hand_out_span(struct call *call, struct span *span, const struct request *request)
{
    if (!span)
        return NULL;
    if (request->context)
        context_adopt(request->context, span);
    return hand_out(span, 0, request, origin_of_block(call, span, request->size));
}

/* From the request's context, else from the set, else straight from the arena. */
static bool take_slot(struct call *call, struct set *set, struct arena *arena, unsigned size_class,
                      const struct request *request, struct cached_slot *slot)
{
    if (request->context)
        return context_take_slot(request->context, arena, call, size_class, slot);
    if (!set || arena->record.id == POOL_ARENA)
        return arena_take_slots(arena, call, size_class, slot, 1);
    struct magazine *magazine = &set->magazines[size_class];
    if (!magazine_can_take(magazine) && !magazine_refill(magazine, size_class, arena, call))
        return false;
    *slot = magazine_peek(magazine);
    magazine_drop_top(magazine);
    return true;
}

/* The slot's span, if the slot may be used.  Otherwise it is retired or put back, and the result is NULL. */
static struct span *check_slot(struct call *call, struct cached_slot slot)
{
    struct span *span = page_map_span_of(slot.address);
    size_t index = (size_t)(slot.word - span->words);
    if (likely(!call->failed && !heap_is_corrupt(span->heap))) {
        if (likely(slot_poison_holds(span, index)) ||
            !damage_examine(call, span, index, word_load(slot.word), MOMENT_MALLOC))
            return span;
        if (damage_retire_free_slot(span, index))
            return NULL;
    }
    if (span->context == 0) /* a context's slots go back with their span */
        arena_give_slots(call, &slot, 1);
    return NULL;
}

static void *allocate_slot(struct call *call, struct arena *arena, unsigned size_class,
                           const struct request *request)
{
    struct set *set = likely(call->may_lock) ? thread_take_set(call, size_class) : NULL;
    struct cached_slot slot;
    struct span *span = NULL;
    while (!span && !call->failed && take_slot(call, set, arena, size_class, request, &slot))
        span = check_slot(call, slot);
    size_t index = span ? (size_t)(slot.word - span->words) : 0;
    struct origin origin = {0};
    if (span && set && !(span->flags & SPAN_STACKS))
        origin.site = site_allocating(&set->sites, &call->caller, request->size, is_fresh(span, index));
    if (set)
        thread_release_set(set);
    if (!span)
        return NULL;
    return hand_out(span, index, request,
                    span->flags & SPAN_STACKS ? origin_of_block(call, span, request->size) : origin);
}

static void *allocate_mapped(struct call *call, size_t room, const struct request *request)
{
    /* For calloc a fresh mapping is better than a cached one: it is zero without being resident. */
    return hand_out_span(call, mapped_take(call, room, request->alignment, !request->zeroed), request);
}

static bool wants_a_mapping(size_t size)
{
    return size > LONGEST_SPAN / 2 ||
           (size >= settings_mmap_threshold() && mapped_totals().blocks < TUNABLE(mmap_max));
}

/* The one router by size: a slot of a class, a span of its own in a heap, or a mapping. */
static void *allocate_in(struct call *call, struct arena *arena, const struct request *request)
{
    size_t wanted = max_size(request->size, request->room), room = with_red_zone(wanted);
    if (call->may_lock && wants_a_mapping(max_size(wanted, request->alignment)))
        return allocate_mapped(call, room, request);
    unsigned size_class = class_of_aligned(room - 1, request->alignment);
    if (likely(size_class < (request->context ? CONTEXT_CLASSES : CLASSES)))
        return allocate_slot(call, arena, size_class, request);
    if (call->may_lock && arena->record.id == FALLBACK_ARENA)
        return allocate_mapped(call, room, request);
    return hand_out_span(call, large_take(arena, call, room, request->alignment), request);
}

/* Gives back all that is idle and tries again; then the other healthy arenas; then a mapping. */
static COLD void *allocate_after_failure(struct call *call, struct arena *own, const struct request *request)
{
    PROBE(malloc_retry, request->size);
    struct request exact = *request;
    exact.room = 0;
    settings_refresh_address_limit();
    idle_give_back_all(call, 0, true);

    void *block = call->failed ? NULL : allocate_in(call, own, &exact);
    for (struct arena *arena = arenas_first(); arena && !block && !call->failed; arena = arenas_next(arena))
        if (arena != own && !request->context && arena_serves_malloc(arena))
            block = allocate_in(call, arena, &exact);
    if (block || call->failed)
        return block;
    PROBE(mmap_fallback, request->size);
    return allocate_mapped(call, with_red_zone(exact.size), &exact);
}

/* This also counts the allocation, which may bring a tick. */
static enum guard_reason reason_to_guard(struct call *call, const struct request *request,
                                         const struct precaution *precaution)
{
    struct thread *thread = call->thread;
    bool counts = !request->context && thread_has_record(thread), sampled = counts && tick_count(call);
    if (request->guarded)
        return GUARD_REQUESTED;
    /* A block that keeps growing would have to be copied every time. */
    if (!counts || request->room > request->size)
        return GUARD_NONE;
    if (precaution->padding > 0)
        return precaution->guard ? GUARD_SUSPECT : GUARD_NONE;
    if (sampled || settings.level != LEVEL_FULL)
        return sampled ? GUARD_SAMPLED : GUARD_NONE;
    uint32_t stack = callers_stack(call, settings.stack_depth);
    uint64_t allocation = thread_allocations(thread);
    return choice_wants(stack, allocation) &&
                   choice_affords(&thread->chooser, stack, allocation, request->size)
               ? GUARD_CHOSEN
               : GUARD_NONE;
}

static void *allocate_guarded(struct call *call, const struct request *request, enum guard_reason reason,
                              const struct precaution *precaution)
{
    struct guard_order order = {
        .reason = reason,
        .size = request->size,
        .alignment = max_size(request->alignment, settings.guard_alignment),
        .before = reason == GUARD_SUSPECT ? precaution->guard_before : settings.guard_before,
        .spare = precaution->padding,
    };
    return hand_out_span(call, pool_take(call, &order), request);
}

/* Every slot in the pool's arena is padded, so a block has its own padding after it and another's before. */
static void *allocate_padded(struct call *call, const struct request *request, size_t padding)
{
    struct arena *arena = arenas_pool();
    arena_lock(arena);
    size_t used = arena->issued_bytes;
    arena_unlock(arena);
    struct request padded = *request;
    padded.room = max_size(request->size, request->room) +
                  (used < MOST_PADDED / 2 ? padding : min_size(padding, RED_ZONE_REACH));
    return used < MOST_PADDED ? allocate_in(call, arena, &padded) : NULL;
}

void *heap_allocate(struct call *call, const struct request *request)
{
    if (unlikely(request->size > LARGEST_REQUEST || request->alignment > LARGEST_REQUEST))
        return NULL;
    if (unlikely(!call->may_lock))
        return request->context ? NULL : allocate_in(call, arenas_fallback(), request);
    struct precaution precaution = {0};
    if (unlikely(__atomic_load_n(&suspect_count, __ATOMIC_RELAXED) > 0) && !request->context)
        precaution = suspects_search(&call->caller, request->size, true);
    enum guard_reason reason = reason_to_guard(call, request, &precaution);
    void *block = NULL;
    if (unlikely(reason != GUARD_NONE) && !call->failed)
        block = allocate_guarded(call, request, reason, &precaution);
    if (unlikely(precaution.padding > 0) && !block && !call->failed)
        block = allocate_padded(call, request, precaution.padding);
    if (unlikely(block || call->failed))
        return block;
    struct arena *arena = request->context ? arenas_for_contexts() : thread_arena(call->thread);
    block = allocate_in(call, arena, request);
    return likely(block || call->failed) ? block : allocate_after_failure(call, arena, request);
}
