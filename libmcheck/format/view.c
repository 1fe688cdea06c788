#include "libmcheck/format/view.h"

#include <string.h>

/* No user address is this high, so sums of two values below it cannot wrap. */
#define ADDRESS_LIMIT (UINT64_C(1) << 56)

static const void *read_aligned(const struct view *view, const void *pointer, size_t size, size_t alignment)
{
    uint64_t address = (uintptr_t)pointer;
    if (address >= ADDRESS_LIMIT || !is_aligned(address, alignment))
        return NULL;
    const void *bytes = view->read(view->context, address, size);
    return is_aligned((uintptr_t)bytes, alignment) ? bytes : NULL;
}

static bool lies_within(const void *start, uint64_t length, uint64_t outer, uint64_t outer_length)
{
    uint64_t address = (uintptr_t)start;
    return address >= outer && length <= outer_length && address - outer <= outer_length - length;
}

static enum reading refuse_version(uint32_t version)
{
    return version > FORMAT_VERSION ? READ_NEWER : READ_INVALID;
}

enum reading root_open(struct view *view, uint64_t address, const struct root **root)
{
    const void *at = (const void *)address;
    const struct root *found = read_aligned(view, at, offsetof(struct root, page_size), sizeof(uint64_t));
    if (!found)
        return READ_MISSING;
    if (found->magic != ROOT_MAGIC || found->self != at)
        return READ_INVALID;
    if (!format_is_known(found->version))
        return refuse_version(found->version);
    found = read_aligned(view, at, sizeof *found, sizeof(uint64_t));
    if (!found)
        return READ_MISSING;
    /* Acquire: pairs with the release that follows a new site. */
    uint32_t site_count = __atomic_load_n(&found->site_count, __ATOMIC_ACQUIRE);
    if (site_count > SITES || __atomic_load_n(&found->finding_count, __ATOMIC_RELAXED) > MAX_FINDINGS ||
        found->level > LEVEL_GUARD)
        return READ_INVALID;

    view->version = found->version;
    view->patterns = found->patterns;
    view->site_count = site_count;
    view->sites = read_aligned(view, found->sites, site_count * sizeof(struct site), sizeof(uint32_t));
    *root = found;
    return READ_OK;
}

static bool heap_is_consistent(const struct heap *heap, uint64_t address)
{
    uint64_t metadata = heap->metadata_committed;
    return heap->kind < HEAP_KINDS && heap->arena <= FALLBACK_ARENA && heap->length < ADDRESS_LIMIT &&
           heap->granules <= MAX_HEAP_GRANULES && heap->top <= heap->granules &&
           heap->committed <= heap->granules && is_aligned((uintptr_t)heap->data, GRANULE) &&
           metadata <= heap->length &&
           lies_within(heap->data, (uint64_t)heap->granules * GRANULE, address + metadata,
                       heap->length - metadata) &&
           lies_within(heap->span_at, heap->granules * sizeof *heap->span_at, address, metadata) &&
           lies_within(heap->used_map, map_size(heap->granules), address, metadata) &&
           lies_within(heap->dirty_map, map_size(heap->granules), address, metadata);
}

enum reading heap_open(struct view *view, uint64_t address, struct heap_view *heap)
{
    const struct heap *found = read_aligned(view, (const void *)address, sizeof *found, sizeof(uint64_t));
    if (!found)
        return READ_MISSING;
    *heap = (struct heap_view){.address = address, .record = *found};
    const struct heap *record = &heap->record;
    if (record->magic != HEAP_MAGIC || (uintptr_t)record->self != address)
        return READ_INVALID;
    if (!format_is_known(record->version))
        return refuse_version(record->version);
    if (!heap_is_consistent(record, address))
        return READ_INVALID;

    view->version = record->version;
    view->patterns = record->patterns;
    heap->span_at =
        read_aligned(view, record->span_at, record->granules * sizeof(uint32_t), sizeof(uint32_t));
    heap->used_map = read_aligned(view, record->used_map, map_size(record->granules), sizeof(uint64_t));
    heap->dirty_map = read_aligned(view, record->dirty_map, map_size(record->granules), sizeof(uint64_t));
    return heap->span_at && heap->used_map && heap->dirty_map ? READ_OK : READ_MISSING;
}

uint64_t heap_next_span(const struct heap_view *heap, uint32_t *granule)
{
    for (; *granule < heap->record.top; ++*granule)
        if (heap->span_at[*granule] != 0)
            return heap->address + heap->span_at[*granule];
    return 0;
}

static bool span_is_consistent(const struct span *span)
{
    uint64_t start = (uintptr_t)span->start;
    bool needs_details = span->flags & SPAN_STACKS || span->slot_size >= SLACK_WIDE;
    if (span->magic != SPAN_MAGIC || span->kind >= SPAN_KINDS || start >= ADDRESS_LIMIT ||
        span->length >= ADDRESS_LIMIT || span->slot_size >= ADDRESS_LIMIT || span->fence > span->slot_size ||
        span->used_count > span->slot_count || (needs_details && !span->details))
        return false;
    if (span->kind != SPAN_SLOTS ? span->slot_count != 1
                                 : span->slot_count == 0 || span->slot_count > MAX_SPAN_SLOTS ||
                                       span->slot_size < MIN_ALIGNMENT || span->slot_size > UINT32_MAX)
        return false;
    /* A freed mapped block may have given up all but the first of its addresses. */
    bool shortened = span->kind == SPAN_MAPPED && span->flags & SPAN_PROTECTED;
    return lies_within((const void *)((uintptr_t)span->base - span->lead),
                       span->lead + (shortened ? 0 : span->slot_count * span->slot_size), start,
                       span->length);
}

static bool span_belongs(const struct span *span, uint64_t address, const struct heap_view *heap)
{
    if (!heap)
        return span->kind == SPAN_MAPPED;
    uint64_t data = (uintptr_t)heap->record.data;
    return span->kind != SPAN_MAPPED && (uintptr_t)span->heap == heap->address && span->length > 0 &&
           lies_within(span->start, span->length, data, (uint64_t)heap->record.granules * GRANULE) &&
           heap->address + heap->span_at[((uintptr_t)span->start - data) / GRANULE] == address;
}

enum reading span_open(const struct view *view, const struct heap_view *heap, uint64_t address,
                       struct span_view *span)
{
    const struct span *found = read_aligned(view, (const void *)address, sizeof *found, sizeof(uint64_t));
    if (!found)
        return READ_MISSING;
    struct span *record = &span->record;
    memcpy(record, found, sizeof *record);
    if (!span_is_consistent(record) || !span_belongs(record, address, heap))
        return READ_INVALID;

    size_t count = record->slot_count;
    span->view = view;
    span->address = address;
    span->arena = heap ? heap->record.arena : NO_ARENA;
    span->words = read_aligned(view, (const void *)(address + offsetof(struct span, words)),
                               count * sizeof(uint32_t), sizeof(uint32_t));
    span->free_map = read_aligned(view, record->free_map, map_size(count), sizeof(uint64_t));
    span->details = NULL;
    if (record->details)
        span->details = read_aligned(view, record->details, count * sizeof *span->details, sizeof(uint32_t));
    const uint8_t *whole = read_aligned(view, (const void *)((uintptr_t)record->base - record->lead),
                                        record->lead + count * record->slot_size, 1);
    span->slots = whole ? whole + record->lead : NULL;
    return span->words && span->free_map && (span->details || !record->details) ? READ_OK : READ_MISSING;
}

struct block_record span_block(const struct span_view *span, size_t index, uint32_t word)
{
    const struct span *record = &span->record;
    struct block_record block = {
        .address = (uintptr_t)record->base + index * record->slot_size,
        .arena = span->arena,
        .context = record->context,
    };
    bool live = word_state(word) == SLOT_LIVE;
    if (live ? word_variant(word) >= FAMILIES
             : !word_is_free_as(word, FREE_RELEASED) && !word_is_free_as(word, FREE_RETIRED) &&
                   !span_slot_is_thinned(record, word))
        return block;
    uint64_t slack = word_slack(word);
    if (slack == SLACK_WIDE && span->details)
        slack = span->details[index].slack;
    if (slack > record->slot_size || slack < record->fence)
        return block;

    block.size = record->slot_size - slack;
    block.state = live ? BLOCK_LIVE : BLOCK_FREE;
    block.family = (uint8_t)(live ? word_variant(word) : FAMILY_MALLOC);
    if (record->flags & SPAN_STACKS && span->details) {
        block.allocated_at = span->details[index].allocated_at;
        block.freed_at = live ? 0 : span->details[index].freed_at;
    } else if (span->view->sites && word_site(word) < span->view->site_count) {
        block.allocated_at = span->view->sites[word_site(word)].allocated_at;
        block.freed_at = span->view->sites[word_site(word)].freed_at;
    }
    return block;
}

size_t span_nearest_slot(const struct span_view *span, uint64_t address)
{
    const struct span *record = &span->record;
    if (record->slot_count == 1)
        return 0;
    return min_size(excess_over(address, (uintptr_t)record->base) / record->slot_size,
                    record->slot_count - 1);
}

const uint8_t *span_bytes(const struct span_view *span, int64_t offset, size_t size)
{
    if (span->slots)
        return span->slots + offset;
    return span->view->read(span->view->context, (uintptr_t)span->record.base + (uint64_t)offset, size);
}
