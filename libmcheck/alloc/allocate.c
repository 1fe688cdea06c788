#include "libmcheck/alloc/allocate.h"

#include "libmcheck/alloc/tick.h"
#include "libmcheck/arena/arenas.h"
#include "libmcheck/arena/damage.h"
#include "libmcheck/arena/granules.h"
#include "libmcheck/arena/large.h"
#include "libmcheck/arena/mapped.h"
#include "libmcheck/guard/guarded.h"
#include "libmcheck/pages/settings.h"
#include "libmcheck/rt/probe.h"
#include "libmcheck/rt/unwind/stack.h"

/* calloc writes a slot this small whatever it holds.  A larger one that is zero already stays untouched. */
#define ALWAYS_CLEARED (16 * KIB)

size_t red_zone_for(size_t size)
{
    return settings.thorough ? thorough_red_zone(size) : FAST_FENCE;
}

struct origin origin_with_stack(const struct call *call, const struct span *span)
{
    unsigned depth = settings.stack_depth;
    if (span->kind == SPAN_GUARDED && !settings.whole_stacks)
        depth = WHOLE_STACK_DEPTH;
    return (struct origin){.stack = stack_capture(call->caller, depth)};
}

struct origin origin_of_block(struct call *call, const struct span *span, size_t size)
{
    if (span->flags & SPAN_STACKS)
        return origin_with_stack(call, span);
    if (!call->may_lock)
        return (struct origin){0};
    struct set *set = thread_take_set(call->thread);
    struct origin origin = {.site = site_allocating(&set->sites, &call->caller, size, false)};
    thread_release_set(set);
    return origin;
}

void *hand_out(struct span *span, size_t index, const struct request *request, struct origin origin)
{
    char *block = span_slot(span, index);
    bool untouched =
        span->flags & SPAN_ZEROED && request->size > ALWAYS_CLEARED &&
        (span->kind != SPAN_SLOTS || word_is_free_as(word_load(&span->words[index]), FREE_FRESH));
    slot_issue(span, index, request->size, request->family, origin);
    size_t perturb = TUNABLE(perturb);
    if (request->zeroed)
        memset(block, 0, untouched ? PATTERN_SIZE : request->size);
    else if (perturb)
        memset(block, (uint8_t)~perturb, request->size);
    return block;
}

/* The span of a slot that may be used, which leaves the magazine; or NULL. */
static struct span *take_sound_slot(struct call *call, struct magazine *magazine, unsigned size_class,
                                    struct arena *arena, size_t *index)
{
    while (!call->failed) {
        if (!magazine_can_take(magazine) && !magazine_refill(magazine, size_class, arena, call))
            break;
        if (call->failed)
            break;
        struct cached_slot slot = magazine_peek(magazine);
        magazine_drop_top(magazine);
        struct span *span = page_map_span_of(slot.address);
        *index = (size_t)(slot.word - span->words);
        if (likely(!heap_is_corrupt(span->heap))) {
            if (likely(slot_poison_holds(span, *index)) ||
                !damage_examine(call, span, *index, word_load(slot.word), MOMENT_MALLOC))
                return span;
            if (damage_retire_free_slot(span, *index))
                break;
        }
        arena_give_slots(call, &slot, 1);
    }
    return NULL;
}

static void *allocate_slot(struct call *call, struct arena *arena, unsigned size_class,
                           const struct request *request)
{
    size_t index;
    struct origin origin = {0};
    struct set *set = thread_take_set(call->thread);
    struct span *span = take_sound_slot(call, &set->magazines[size_class], size_class, arena, &index);
    if (span && !(span->flags & SPAN_STACKS))
        origin.site = site_allocating(&set->sites, &call->caller, request->size,
                                      word_is_free_as(word_load(&span->words[index]), FREE_FRESH));
    thread_release_set(set);
    if (!span)
        return NULL;
    return hand_out(span, index, request, span->flags & SPAN_STACKS ? origin_with_stack(call, span) : origin);
}

static void *hand_out_single(struct call *call, struct span *span, const struct request *request)
{
    return span ? hand_out(span, 0, request, origin_with_stack(call, span)) : NULL;
}

static void *allocate_mapped(struct call *call, size_t room, const struct request *request)
{
    /* For calloc a fresh mapping is better than a cached one: it is zero without being resident. */
    return hand_out_single(call, mapped_take(call, room, request->alignment, !request->zeroed), request);
}

static void *allocate_in(struct call *call, struct arena *arena, const struct request *request)
{
    size_t wanted = max_size(request->size, request->room);
    size_t room = wanted + red_zone_for(wanted);
    bool above_threshold = max_size(wanted, request->alignment) >= settings_mmap_threshold();
    if (room > LONGEST_SPAN / 2 || request->alignment > LONGEST_SPAN / 2 ||
        (above_threshold && mapped_totals().blocks < TUNABLE(mmap_max)))
        return allocate_mapped(call, room, request);

    unsigned size_class = class_of_aligned(room - 1, request->alignment);
    if (likely(size_class != NO_CLASS))
        return allocate_slot(call, arena, size_class, request);
    if (arena->record.id == FALLBACK_ARENA)
        return allocate_mapped(call, room, request);
    return hand_out_single(call, large_take(arena, call, room, request->alignment), request);
}

/* For a call that may lock only the fallback arena. */
static COLD void *allocate_from_fallback(struct call *call, const struct request *request)
{
    struct arena *arena = arenas_fallback();
    size_t room = request->size + red_zone_for(request->size);
    unsigned size_class = class_of_aligned(room - 1, request->alignment);
    if (size_class == NO_CLASS)
        return hand_out_single(call, large_take(arena, call, room, request->alignment), request);
    struct cached_slot slot;
    if (arena_take_slots(arena, call, size_class, &slot, 1) == 0)
        return NULL;
    struct span *span = page_map_span_of(slot.address);
    return hand_out(span, (size_t)(slot.word - span->words), request,
                    origin_of_block(call, span, request->size));
}

/* Gives back all that is idle and tries again; then the other healthy arenas; then a mapping. */
static COLD void *allocate_after_failure(struct call *call, const struct request *request)
{
    PROBE(malloc_retry, request->size);
    struct request exact = *request;
    exact.room = 0;
    settings_refresh_address_limit();
    give_back_everything(call, 0, true);
    struct arena *own = thread_arena(call->thread);
    void *block = call->failed ? NULL : allocate_in(call, own, &exact);
    for (struct arena *arena = arenas_first(); arena && !block && !call->failed; arena = arenas_next(arena))
        if (arena != own && arena_serves_malloc(arena))
            block = allocate_in(call, arena, &exact);
    if (block || call->failed)
        return block;
    PROBE(mmap_fallback, request->size);
    return allocate_mapped(call, exact.size + red_zone_for(exact.size), &exact);
}

void *heap_allocate(struct call *call, const struct request *request)
{
    if (unlikely(request->size > LARGEST_REQUEST || request->alignment > LARGEST_REQUEST))
        return NULL;
    if (unlikely(!call->may_lock))
        return allocate_from_fallback(call, request);
    bool sample = tick_count(call) && !request->guarded;
    if (unlikely(call->failed))
        return NULL;
    struct arena *arena = thread_arena(call->thread);
    void *block = NULL;
    if (unlikely(request->guarded || sample)) {
        size_t room = max_size(request->size, request->room);
        block = hand_out_single(call, guarded_take(arena, call, room, request->alignment, sample), request);
    }
    if (!block)
        block = allocate_in(call, arena, request);
    return likely(block || call->failed) ? block : allocate_after_failure(call, request);
}
