#include "cli/analysis/block_filter.h"

#include <string.h>

#include "cli/heaps/resolve.h"
#include "cli/target/target.h"

struct matcher {
    const struct heap_model *heap;
    const struct block_filter *filter;
    GHashTable *sites;    /* stack number -> whether it matches */
    GHashTable *contexts; /* the set of numbers that match */
};

static bool frame_matches(const struct frame *frame, const char *text)
{
    g_autofree char *place = frame->file ? g_strdup_printf("%s:%u", frame->file, frame->line) : NULL;
    return strstr(frame_name(frame), text) || strstr(frame_site(frame), text) ||
           (place && strstr(place, text));
}

static bool site_matches(const struct matcher *matcher, uint32_t number)
{
    void *known;
    if (g_hash_table_lookup_extended(matcher->sites, GUINT_TO_POINTER(number), NULL, &known))
        return known != NULL;
    AUTO_CALL_STACK stack = {0};
    heap_resolve_stack(matcher->heap, number, &stack);
    bool matches = false;
    for (size_t i = 0; i < stack.count && !matches; i++)
        matches = frame_matches(&stack.frames[i], matcher->filter->site);
    g_hash_table_insert(matcher->sites, GUINT_TO_POINTER(number), GUINT_TO_POINTER(matches));
    return matches;
}

static GHashTable *matching_contexts(const struct heap_model *heap, const char *wanted)
{
    GHashTable *numbers = g_hash_table_new(NULL, NULL);
    for (guint i = 0; wanted && i < heap->contexts->len; i++) {
        const struct heap_context *context = &g_array_index(heap->contexts, struct heap_context, i);
        g_autofree char *number = g_strdup_printf("%u", context->number);
        if (g_str_equal(context->name, wanted) || g_str_equal(number, wanted))
            g_hash_table_add(numbers, GUINT_TO_POINTER(context->number));
    }
    return numbers;
}

static bool contains(const struct target *target, const struct heap_block *block, const char *text)
{
    uint64_t size;
    const void *bytes = target_piece(target, block->address, &size);
    return bytes && memmem(bytes, MIN(size, block->size), text, strlen(text));
}

static bool passes(const struct matcher *matcher, const struct heap_block *block)
{
    const struct block_filter *filter = matcher->filter;
    if (block->size < filter->min_size || block->size > filter->max_size || block->address >= filter->to ||
        block->address + MAX(block->size, 1) <= filter->from)
        return false;
    if (filter->state != BLOCK_NONE && (filter->state == BLOCK_LIVE) != (block->place == PLACE_LIVE))
        return false;
    if (filter->arena != ANY_ARENA) {
        const struct heap_region *region = heap_region_at(matcher->heap, block->address);
        if (!region || (filter->arena == THE_POOL ? !heap_is_pool(matcher->heap, region->arena)
                                                  : region->arena != filter->arena))
            return false;
    }
    return (!filter->context || g_hash_table_contains(matcher->contexts, GUINT_TO_POINTER(block->context))) &&
           (!filter->site || site_matches(matcher, block->allocated_at)) &&
           (!filter->text || contains(matcher->heap->target, block, filter->text));
}

struct block_selection blocks_select(const struct heap_model *heap, const struct block_filter *filter)
{
    g_autoptr(GHashTable) sites = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) contexts = matching_contexts(heap, filter->context);
    const struct matcher matcher = {heap, filter, sites, contexts};
    struct block_selection selection = {.indices = g_array_new(FALSE, FALSE, sizeof(uint32_t))};
    for (uint32_t index = 0; index < heap->blocks.count; index++) {
        struct heap_block block = blocks_get(&heap->blocks, index);
        if (!passes(&matcher, &block))
            continue;
        if (selection.blocks++ < filter->limit)
            g_array_append_val(selection.indices, index);
        selection.bytes += block.size;
    }
    return selection;
}
