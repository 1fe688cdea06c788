#include "cli/heaps/crash.h"

#include "cli/base/file.h"
#include "cli/heaps/reader.h"

#include <signal.h>

/* The end of a safe-linked list is its own page number, and no heap lies below 4 MiB. */
enum { LOWEST_LINK = 0x400 };

static const void *read_memory(void *heap, uint64_t address, size_t size)
{
    return target_bytes(((const struct heap_model *)heap)->target, address, size);
}

static struct crash_block crash_block_at(const struct heap_model *heap, uint32_t index)
{
    struct heap_block block = blocks_get(&heap->blocks, index);
    const struct heap_region *region = heap_region_at(heap, block.address);
    return (struct crash_block){
        .record = {block.address, block.size, block.allocated_at, block.freed_at,
                   block.place == PLACE_LIVE ? BLOCK_LIVE : BLOCK_FREE, block.family,
                   region ? (uint16_t)region->arena : NO_ARENA, block.context},
        .link_size = heap->fills.link_size[block.place],
    };
}

static bool find_block(void *context, uint64_t address, struct crash_block *block)
{
    const struct heap_model *heap = context;
    uint32_t index = blocks_find(&heap->blocks, address);
    if (index == NO_BLOCK)
        index = blocks_nearest(&heap->blocks, address, heap->target->page_size);
    if (index != NO_BLOCK)
        *block = crash_block_at(heap, index);
    return index != NO_BLOCK;
}

static const uint8_t *pattern_or_null(const uint8_t *pattern)
{
    return is_all_zeros(pattern, FILL_SIZE) ? NULL : pattern;
}

/* The thread may have dropped its pointer to the block, as `p = p->next` does.  But a link that is no valid
 * address was made up by the allocator, so it can only have come from a freed block that holds it. */
static void search_freed_blocks(const struct heap_model *heap, struct crash_explanation *explanation)
{
    const struct blocks *blocks = &heap->blocks;
    if (!explanation->has_pointer || explanation->pointer < LOWEST_LINK ||
        target_segment_at(heap->target, explanation->pointer))
        return;
    uint64_t found = 0;
    for (uint32_t i = 0; i < blocks->count && found < 2; i++) {
        size_t size = heap->fills.link_size[blocks->tags[i] & BLOCK_PLACE_MASK];
        for (uint64_t word, at = blocks->addresses[i]; at < blocks->addresses[i] + size; at += sizeof word) {
            if (!target_word(heap->target, at, &word) || word != explanation->pointer)
                continue;
            explanation->cause = CRASH_POINTER_FROM_FREED_BLOCK;
            explanation->address = ++found == 1 ? at : 0;
            explanation->block = found == 1 ? crash_block_at(heap, i).record : (struct block_record){0};
        }
    }
}

static void explain_registers(struct heap_model *heap, const struct crash_view *view)
{
    const struct crash_state *state = &heap->crash.fault.state;
    const char *name;
    for (unsigned i = 0; (name = instruction_register_name(state->set, i)); i++) {
        struct crash_register known = {.name = name, .value = state->registers[i]};
        uint32_t block = blocks_find(&heap->blocks, known.value);
        if (block != NO_BLOCK)
            known.block = crash_block_at(heap, block).record;
        known.fill = crash_is_pattern(view->poison, known.value)   ? "poison"
                     : crash_is_pattern(view->junk, known.value)   ? "junk"
                     : crash_is_pattern(view->canary, known.value) ? "canary"
                                                                   : NULL;
        if (block != NO_BLOCK || known.fill)
            heap->crash.registers[heap->crash.register_count++] = known;
    }
}

static bool is_same_misuse(const struct finding *known, const struct finding *found)
{
    return known->flags & FINDING_FATAL ||
           (known->moment == MOMENT_FAULT && known->address == found->address) ||
           (known->kind == found->kind && found->block.state != BLOCK_NONE &&
            known->block.address == found->block.address);
}

static void add_finding(struct heap_model *heap)
{
    struct heap_finding finding = {.at_crash = true};
    if (!crash_finding(&heap->crash.explanation, &finding.record))
        return;
    for (guint i = 0; i < heap->findings->len; i++)
        if (is_same_misuse(&g_array_index(heap->findings, struct heap_finding, i).record, &finding.record))
            return;
    finding.record.thread = (uint32_t)heap->target->threads[0].id;
    finding.detail = g_strdup("The process died of this.");
    g_array_prepend_val(heap->findings, finding);
}

/* A reader knows the pointer that its allocator refused before it knows the blocks. */
static void find_refused_blocks(struct heap_model *heap)
{
    for (guint i = 0; i < heap->findings->len; i++) {
        struct heap_finding *finding = &g_array_index(heap->findings, struct heap_finding, i);
        uint32_t block = blocks_find(&heap->blocks, finding->record.address);
        if (finding->at_crash && finding->record.block.state == BLOCK_NONE && block != NO_BLOCK)
            finding->record.block = crash_block_at(heap, block).record;
    }
}

void heap_explain_crash(struct heap_model *heap)
{
    struct heap_crash *crash = &heap->crash;
    find_refused_blocks(heap);
    if (!crash->has_fault)
        return;
    struct crash_view view = {heap,
                              read_memory,
                              find_block,
                              pattern_or_null(heap->fills.poison),
                              pattern_or_null(heap->fills.canary),
                              pattern_or_null(heap->fills.junk),
                              .has_links = true};
    explain_registers(heap, &view);
    /* A bus error at an address is about a file.  And the allocator reads freed blocks by right: if it died
     * of damage, the damage is the cause. */
    if ((crash->fault.signal == SIGBUS && crash->fault.state.has_address) ||
        (crash->is_in_allocator && heap->findings->len > 0))
        return;
    crash->explanation = crash_explain(&crash->fault.state, &view);
    if (crash->explanation.cause == CRASH_UNEXPLAINED || crash->explanation.cause == CRASH_NULL)
        search_freed_blocks(heap, &crash->explanation);
    add_finding(heap);
    if (crash->is_in_allocator && heap->findings->len == 0 &&
        crash->explanation.cause != CRASH_STACK_OVERFLOW)
        heap_add_note(heap,
                      "The fault was inside %s. That mostly comes of freeing a pointer that it never "
                      "returned, or of damage that left no trace; `heapward run` finds both.",
                      heap->allocator->name);
}
