#include "fuzz/model/audit.h"

#include "fuzz/model/shadow.h"
#include "fuzz/require.h"
#include "libmcheck/alloc/statistics.h"
#include "libmcheck/alloc/sweep.h"
#include "libmcheck/arena/arenas.h"
#include "libmcheck/arena/thin.h"
#include "libmcheck/format/describe.h"
#include "libmcheck/pages/heap.h"
#include "libmcheck/pages/page_map.h"

#include <string.h>

static void refuse_finding(void *context, const struct finding *finding)
{
    REQUIRE(!finding, "the verifier found a %s at 0x%lx, in the %lu-byte block at 0x%lx %s",
            finding_kind_name(finding->kind), finding->address, finding->block.size, finding->block.address,
            finding->structure);
}

void audit_verifier(void)
{
    struct verifier verifier = {.found = refuse_finding};
    sweep_verify(&verifier);
    REQUIRE(!verifier.incomplete, "the verifier could not read the heap");
}

struct walk {
    size_t live_blocks;
    size_t mapped_blocks, mapped_bytes;
    size_t cached_bytes; /* in free slots that no span holds */
    struct {
        size_t span_bytes[HEAP_KINDS], empty_bytes[HEAP_KINDS], issued_bytes, thinned_bytes;
    } arenas[MAX_ARENAS + 1];
};

static void require_in_shadow(const struct span_view *span, size_t index)
{
    struct block_record block = span_block(span, index, span->words[index]);
    const struct shadow_block *shadow = shadow_find((const void *)block.address, 1);
    REQUIRE(shadow && (uintptr_t)shadow->address == block.address && shadow->size == block.size &&
                shadow->family == block.family,
            "the heap has a live %lu-byte block at 0x%lx", block.size, block.address);
}

/* A context has its spans whole, and they count as issued whichever of their slots are free. */
static bool is_held_whole(const struct span_view *span)
{
    if (span->record.kind != SPAN_SLOTS || span->record.context == 0)
        return false;
    const struct span *empty = arenas_by_id(span->arena)->empty[span->record.heap->kind].oldest;
    while (empty && (uintptr_t)empty != span->address)
        empty = empty->newer;
    return !empty;
}

static void walk_span(void *context, const struct span_view *span)
{
    struct walk *walk = context;
    const struct span *record = &span->record;
    REQUIRE((uintptr_t)page_map_find(record->base) == span->address, "the span at %p", record->start);
    bool whole = is_held_whole(span);
    for (size_t index = 0; index < record->used_count; index++) {
        uint32_t word = span->words[index];
        REQUIRE(word_state(word) != SLOT_BUSY, "slot %zu of the span at %p", index, record->start);
        if (word_state(word) == SLOT_LIVE) {
            require_in_shadow(span, index);
            walk->live_blocks++;
        }
        bool in_use = word_state(word) == SLOT_LIVE || word_is_free_as(word, FREE_RETIRED);
        if (!record->heap && in_use) {
            walk->mapped_blocks++;
            walk->mapped_bytes += record->length;
        }
        if (record->heap && !whole && !in_use && !map_has(span->free_map, index))
            walk->cached_bytes += record->slot_size;
    }
    if (record->heap) {
        enum heap_kind kind = record->heap->kind;
        walk->arenas[span->arena].span_bytes[kind] += record->length;
        walk->arenas[span->arena].empty_bytes[kind] += span_is_empty(record) && !whole ? record->length : 0;
        walk->arenas[span->arena].thinned_bytes += thinned_bytes_of((const struct span *)span->address);
        walk->arenas[span->arena].issued_bytes +=
            (record->slot_count - (whole ? 0 : record->free_count)) * record->slot_size;
    }
}

#define REQUIRE_EQUAL(counted, walked) \
    REQUIRE((counted) == (walked), "%zu and %zu", (size_t)(counted), (size_t)(walked))

static void audit_arena(const struct arena *arena, const struct walk *walk)
{
    unsigned id = arena->record.id;
    size_t dirty_bytes = 0;
    for (unsigned kind = 0; kind < HEAP_KINDS; kind++) {
        REQUIRE_EQUAL(arena->span_bytes[kind], walk->arenas[id].span_bytes[kind]);
        REQUIRE_EQUAL(arena->empty[kind].bytes, walk->arenas[id].empty_bytes[kind]);
        for (const struct heap *heap = arena->record.heaps[kind]; heap; heap = heap->next)
            dirty_bytes += (size_t)heap->dirty_granules * GRANULE;
    }
    REQUIRE_EQUAL(arena->dirty_bytes, dirty_bytes);
    size_t thinnable_bytes = 0;
    for (const struct span *span = arena->thinnable.oldest; span; span = span->newer) {
        REQUIRE(span->kind == SPAN_SLOTS && !span_is_empty(span), "the span at %p", span->start);
        thinnable_bytes += span->length;
    }
    REQUIRE_EQUAL(arena->thinnable.bytes, thinnable_bytes);
    REQUIRE_EQUAL(arena->thinned_bytes, walk->arenas[id].thinned_bytes);
    REQUIRE_EQUAL(arena->issued_bytes, walk->arenas[id].issued_bytes);

    size_t threads = 0;
    for (const struct thread_record *thread = root.threads; thread; thread = thread->next)
        threads += thread->id != 0 && thread->arena == id;
    REQUIRE_EQUAL(arena->record.threads, threads);
}

void audit_books(bool may_strand)
{
    struct walk walk = {0};
    sweep_spans(walk_span, &walk);
    REQUIRE_EQUAL(shadow_count(), walk.live_blocks);
    for (const struct arena *arena = arenas_first(); arena; arena = arenas_next(arena))
        audit_arena(arena, &walk);

    struct heap_statistics statistics;
    statistics_of_heap(&statistics);
    if (!may_strand) {
        REQUIRE_EQUAL(statistics.mapped.blocks, walk.mapped_blocks);
        REQUIRE_EQUAL(statistics.mapped.bytes, walk.mapped_bytes);
    }
    REQUIRE_EQUAL(statistics.cached_bytes,
                  may_strand ? min_size(statistics.cached_bytes, walk.cached_bytes) : walk.cached_bytes);
    REQUIRE(statistics.arenas.issued <= statistics.arenas.held, "%zu and %zu", statistics.arenas.issued,
            statistics.arenas.held);
    REQUIRE(statistics.arenas.top <= statistics.arenas.free_run_bytes, "%zu bytes at the tops, and %zu idle",
            statistics.arenas.top, statistics.arenas.free_run_bytes);
}

static unsigned current_era;
static unsigned corrupt_from[MAX_ARENAS]; /* an era, or 0 for a healthy arena */

void audit_note_finding(const struct finding *finding)
{
    unsigned never = 0, era = __atomic_add_fetch(&current_era, 1, __ATOMIC_SEQ_CST);
    /* The fallback arena goes on serving, from its other heaps. */
    if (finding->flags & FINDING_MARKED_ARENA && finding->arena != FALLBACK_ARENA)
        __atomic_compare_exchange_n(&corrupt_from[finding->arena], &never, era, false, __ATOMIC_SEQ_CST,
                                    __ATOMIC_SEQ_CST);
}

unsigned audit_era(void)
{
    return __atomic_load_n(&current_era, __ATOMIC_SEQ_CST);
}

void audit_require_healthy(const void *block, unsigned era)
{
    const struct heap *heap = page_map_find(block)->heap;
    if (!heap || heap->arena == FALLBACK_ARENA)
        return;
    unsigned from = __atomic_load_n(&corrupt_from[heap->arena], __ATOMIC_SEQ_CST);
    REQUIRE(from == 0 || era < from, "%p came from the corrupt arena %u", block, heap->arena);
}

void audit_forget_findings(void)
{
    current_era = 0;
    memset(corrupt_from, 0, sizeof corrupt_from);
}
