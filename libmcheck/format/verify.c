#include "libmcheck/format/verify.h"

#include "libmcheck/format/diagnose.h"
#include "libmcheck/format/pattern.h"

/* A slot can be taken and given back, to the same word, while we look; not several times running. */
enum { CONFIRMATIONS = 3 };

static void found(struct verifier *verifier, const struct finding *finding)
{
    verifier->findings++;
    verifier->found(verifier->context, finding);
}

static void found_metadata(struct verifier *verifier, uint64_t address, uint16_t arena, const char *structure)
{
    struct finding finding;
    diagnose_metadata(address, arena, structure, &finding);
    found(verifier, &finding);
}

bool verify_reading(struct verifier *verifier, enum reading reading, uint64_t address, uint16_t arena,
                    const char *structure)
{
    if (reading == READ_MISSING)
        verifier->incomplete = true;
    else if (reading != READ_OK)
        found_metadata(verifier, address, arena, structure);
    return reading == READ_OK;
}

/* A quick yes for the commonest slots, those of the fast level.  No means only that a closer look is due. */
static bool is_plainly_sound(const struct span_view *span, size_t index, uint32_t word)
{
    const struct span *record = &span->record;
    if (!span->slots || record->flags & SPAN_FULL_CHECKS || record->fence != 1 || record->lead == 0 ||
        !is_aligned((uintptr_t)record->base | record->slot_size, PATTERN_SIZE))
        return false;
    const struct patterns *patterns = &span->view->patterns;
    const uint8_t *slot = span->slots + index * record->slot_size;
    size_t slack = word_slack(word);
    if (slot[-1] != patterns->canary[PATTERN_SIZE - 1] || slot[record->slot_size - 1] != slot[-1] ||
        slack == 0 || slack == SLACK_WIDE || slack > record->slot_size)
        return false;
    if (word_is_free_as(word, FREE_RELEASED))
        return vector_equal(vector_load(slot), vector_load(patterns->poison));
    size_t size = record->slot_size - slack;
    return word_state(word) == SLOT_LIVE && word_variant(word) < FAMILIES &&
           vector_equal_from(vector_load(slot + align_down(size, PATTERN_SIZE)),
                             vector_load(patterns->canary), size % PATTERN_SIZE);
}

static bool is_steadily_damaged(const struct span_view *span, size_t index, struct finding *finding)
{
    uint32_t word = word_load(&span->words[index]);
    if (word == SLOT_UNUSED || is_plainly_sound(span, index, word))
        return false;
    for (unsigned look = 0; look < CONFIRMATIONS; look++) {
        if (!diagnose_slot(span, index, word, BLAME_LIKELIEST, finding))
            return false;
        __atomic_thread_fence(__ATOMIC_ACQUIRE); /* the bytes are read before the word is read again */
        if (word_load(&span->words[index]) != word)
            return false;
    }
    return true;
}

static bool free_map_is_sound(const struct span_view *span)
{
    const struct span *record = &span->record;
    size_t count = 0;
    for (size_t index = 0; index < record->slot_count; index++) {
        if (!map_has(span->free_map, index))
            continue;
        enum slot_state state = word_state(word_load(&span->words[index]));
        if (state != (index < record->used_count ? SLOT_FREE : SLOT_UNUSED))
            return false;
        count++;
    }
    return count == record->free_count;
}

void verify_span(struct verifier *verifier, const struct span_view *span)
{
    const struct span *record = &span->record;
    if (verifier->settled && !free_map_is_sound(span))
        found_metadata(verifier, span->address, span->arena, "span's map of free slots");
    if (record->flags & (SPAN_PROTECTED | SPAN_NO_CANARIES))
        return;
    if (!span->slots)
        verifier->incomplete = true;
    for (size_t index = 0; index < record->slot_count; index++) {
        struct finding finding;
        if (is_steadily_damaged(span, index, &finding))
            found(verifier, &finding);
    }
}

static bool granule_maps_are_sound(const struct heap_view *heap, size_t in_spans)
{
    const struct heap *record = &heap->record;
    size_t used = 0, dirty = 0;
    for (size_t granule = 0; granule < record->granules; granule++) {
        bool is_used = map_has(heap->used_map, granule), is_dirty = map_has(heap->dirty_map, granule);
        if (is_used && (is_dirty || granule >= record->top))
            return false;
        if ((is_used || is_dirty) && granule >= record->committed)
            return false;
        used += is_used;
        dirty += is_dirty;
    }
    return used == in_spans && used == record->used_granules && dirty == record->dirty_granules;
}

void verify_heap(struct verifier *verifier, const struct view *view, const struct heap_view *heap)
{
    uint16_t arena = heap->record.arena;
    size_t in_spans = 0;
    bool all_read = true;
    uint64_t address;
    for (uint32_t granule = 0; (address = heap_next_span(heap, &granule)) != 0;) {
        struct span_view span;
        enum reading reading = span_open(view, heap, address, &span);
        if (reading == READ_OK &&
            (uintptr_t)span.record.start != (uintptr_t)heap->record.data + (size_t)granule * GRANULE)
            reading = READ_INVALID;
        if (!verify_reading(verifier, reading, address, arena, "span")) {
            all_read = false;
            granule++;
            continue;
        }
        verify_span(verifier, &span);
        uint32_t granules = (uint32_t)(align_up(span.record.length, GRANULE) / GRANULE);
        in_spans += granules;
        granule += granules;
    }
    if (verifier->settled && all_read && !granule_maps_are_sound(heap, in_spans))
        found_metadata(verifier, heap->address, arena, "heap's maps of granules");
}
