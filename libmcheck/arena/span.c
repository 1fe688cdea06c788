#include "libmcheck/arena/span.h"

#include "libmcheck/format/pattern.h"
#include "libmcheck/pages/root.h"
#include "libmcheck/pages/settings.h"
#include "libmcheck/rt/os/os.h"

/* A record is the struct, the words, the free map, and then the details if there are any. */
static size_t free_map_offset(size_t slots)
{
    return align_up(offsetof(struct span, words) + slots * sizeof(uint32_t), sizeof(uint64_t));
}

static size_t record_size(size_t slots, bool details)
{
    return free_map_offset(slots) + map_size(slots) + (details ? slots * sizeof(struct slot_detail) : 0);
}

static size_t planned_slots(const struct span_plan *plan)
{
    const struct class_shape *shape = &class_shapes[plan->size_class];
    return plan->kind == SPAN_SLOTS ? (plan->length - shape->lead_in) / shape->slot_size : 1;
}

static bool plans_details(const struct span_plan *plan)
{
    return plan->flags & SPAN_STACKS || class_shapes[plan->size_class].slot_size >= SLACK_WIDE;
}

uint32_t span_flags_for(enum span_kind kind, unsigned arena)
{
    return (settings.full_checks || kind == SPAN_GUARDED ? SPAN_FULL_CHECKS : 0u) |
           (settings.whole_stacks || kind != SPAN_SLOTS || arena == POOL_ARENA ? SPAN_STACKS : 0u);
}

size_t span_plan_record_size(const struct span_plan *plan)
{
    return record_size(planned_slots(plan), plans_details(plan));
}

size_t span_record_size(const struct span *span)
{
    return record_size(span->slot_count, span->details);
}

static void shape_as_class(struct span *span, unsigned size_class)
{
    const struct class_shape *shape = &class_shapes[size_class];
    span->base = span->start + shape->lead_in;
    span->slot_size = shape->slot_size;
    span->reciprocal = span_reciprocal_of(shape->slot_size);
    span->hot_slots = span->heap->arena != POOL_ARENA ? span->slot_count : 0;
    span->size_class = (uint8_t)size_class;
    span->lead = span->fence = span->flags & SPAN_FULL_CHECKS ? FULL_FENCE : FAST_FENCE;
}

void span_format(struct span *span, struct heap *heap, const struct span_plan *plan)
{
    size_t slots = planned_slots(plan);
    char *free_map = (char *)span + free_map_offset(slots);
    span->base = plan->base;
    span->slot_size = plan->slot_size;
    span->slot_count = (uint16_t)slots;
    span->kind = (uint8_t)plan->kind;
    span->lead = (uint8_t)plan->lead;
    span->details = plans_details(plan) ? (struct slot_detail *)(free_map + map_size(slots)) : NULL;
    span->heap = heap;
    span->start = plan->start;
    span->length = plan->length;
    span->magic = SPAN_MAGIC;
    span->flags = plan->flags;
    span->free_map = (uint64_t *)free_map;
    if (plan->kind == SPAN_SLOTS)
        shape_as_class(span, plan->size_class);
    span_give_all(span);
    pattern_fill(root.patterns.canary, span->base - span->lead, span->lead);
}

void span_give_all(struct span *span)
{
    size_t count = span->free_count = span->slot_count;
    memset(span->free_map, UINT8_MAX, count / 64 * sizeof *span->free_map);
    if (count % 64 != 0)
        span->free_map[count / 64] = (UINT64_C(1) << count % 64) - 1;
}

void span_hollow_out(const struct span *span)
{
    if (!span)
        return;
    char *start = (char *)align_up((uintptr_t)span->base + span_poison_end(span), root.page_size);
    if (start < span->start + span->length)
        os_purge(start, (size_t)(span->start + span->length - start));
}

static void prepare_slot(struct span *span, size_t index)
{
    char *slot = span_slot(span, index), *last_chunk = slot + span->slot_size - PATTERN_SIZE;
    vector_store(slot, vector_load(root.patterns.poison));
    if (span->fence == FULL_FENCE)
        vector_store(last_chunk, vector_load(root.patterns.canary));
    else
        last_chunk[PATTERN_SIZE - 1] = (char)root.patterns.canary[PATTERN_SIZE - 1];
    span->used_count = (uint32_t)index + 1;
    __atomic_store_n(&span->words[index], word_make(SLOT_FREE, FREE_FRESH, 0, 0), __ATOMIC_RELEASE);
}

void span_prepare_from(struct span *span, size_t index)
{
    if (index < span->used_count)
        return;
    size_t limit = min_size(index + root.page_size / span->slot_size + 1, span->slot_count);
    for (; index < limit; index++)
        prepare_slot(span, index);
}

size_t span_take(struct span *span, struct cached_slot *slots, size_t count)
{
    /* Copies, since any store here might otherwise be taken to have changed them. */
    char *const base = span->base;
    const size_t slot_size = span->slot_size, used_count = span->used_count;
    struct cached_slot *slot = slots, *const end = slots + min_size(count, span->free_count);
    for (size_t first = 0; slot < end; first += 64) {
        uint64_t bits = span->free_map[first / 64];
        if (!bits)
            continue;
        for (; bits && slot < end; bits &= bits - 1) {
            size_t index = first + (size_t)__builtin_ctzll(bits);
            *slot++ = (struct cached_slot){base + index * slot_size, &span->words[index]};
            if (index >= used_count)
                prepare_slot(span, index);
            else
                __builtin_prefetch(base + index * slot_size, 1);
        }
        span->free_map[first / 64] = bits;
    }
    span->free_count -= (uint32_t)(end - slots);
    return (size_t)(end - slots);
}

void span_queue_add(struct span_queue *queue, struct span *span)
{
    span->newer = NULL;
    span->older = queue->newest;
    *(queue->newest ? &queue->newest->newer : &queue->oldest) = span;
    queue->newest = span;
    queue->bytes += span->length;
}

void span_queue_remove(struct span_queue *queue, struct span *span)
{
    *(span->newer ? &span->newer->older : &queue->newest) = span->older;
    *(span->older ? &span->older->newer : &queue->oldest) = span->newer;
    span->newer = span->older = NULL;
    queue->bytes -= span->length;
}

void span_ring_append(struct span **ring, struct span *span)
{
    struct span *first = *ring ? *ring : span;
    span->next = first;
    span->previous = *ring ? first->previous : span;
    span->previous->next = first->previous = span;
    *ring = first;
}

void span_ring_remove(struct span **ring, struct span *span)
{
    if (!span->next)
        return;
    span->next->previous = span->previous;
    span->previous->next = span->next;
    if (*ring == span)
        *ring = span->next == span ? NULL : span->next;
    span->next = span->previous = NULL;
}
