#include "cli/analysis/explanation.h"

#include "cli/analysis/types.h"
#include "cli/target/symbols/frames.h"

enum { LEAD_IN = 2 * WORD_SIZE };

static const char *find_type(const struct heap_model *heap, uint32_t block)
{
    struct types *types = types_new(heap);
    const char *name = types_name(types, block);
    types_free(types);
    return type_is_unknown(name) ? NULL : name;
}

/* The range of the block or global that holds the address.  For an address beside a block, it is widened to
 * include the address. */
static struct range extent_of(const struct explanation *explanation)
{
    const struct location *location = &explanation->location;
    uint64_t address = location->address, word = address - address % WORD_SIZE;
    uint64_t start = address - (uint64_t)location->offset;
    if (location->block != NO_BLOCK) {
        uint64_t end = start + blocks_size(&explanation->heap->blocks, location->block);
        return (struct range){MIN(start, word), address < end ? end : word + WORD_SIZE};
    }
    if (location->global.name)
        return (struct range){start, start + location->global.size};
    return (struct range){word, location->segment ? location->segment->end : word};
}

static void read_contents(struct explanation *explanation, uint64_t length)
{
    struct range extent = extent_of(explanation), shown = extent;
    uint64_t offset = explanation->location.address - extent.start;
    if (extent.end <= extent.start)
        return;
    if (offset >= length) {
        offset -= offset % WORD_SIZE;
        shown.start += length > LEAD_IN && offset >= LEAD_IN ? offset - LEAD_IN : offset;
    }
    shown.end = shown.start + MIN(length, extent.end - shown.start);
    explanation->bytes_left = extent.end - shown.end;

    for (uint64_t at = shown.start; at < shown.end;) {
        struct content content = {
            .address = at,
            .size = MIN(WORD_SIZE - at % WORD_SIZE, shown.end - at),
            .pointee = {.kind = LOCATION_UNMAPPED},
        };
        content.available = target_read(explanation->target, at, content.bytes, content.size);
        uint64_t word;
        if (content.size == WORD_SIZE && target_word(explanation->target, at, &word))
            content.pointee = locate(explanation->target, explanation->heap, word);
        g_array_append_val(explanation->contents, content);
        at += content.size;
    }
}

struct explanation *explain_address(const struct target *target, const struct heap_model *heap,
                                    uint64_t address, uint64_t length)
{
    struct explanation *explanation = g_new(struct explanation, 1);
    *explanation = (struct explanation){
        .target = target,
        .heap = heap,
        .location = locate(target, heap, address),
        .contents = g_array_new(false, false, sizeof(struct content)),
    };
    const struct location *location = &explanation->location;
    if (location->kind == LOCATION_STACK)
        explanation->frame = target_resolve_thread_at(target, location->thread, address, &explanation->stack);
    if (location->kind == LOCATION_CODE) {
        target_resolve(target, address, &explanation->stack);
        explanation->frame = explanation->stack.count;
    }
    if (location->block != NO_BLOCK && blocks_is_live(&heap->blocks, location->block))
        explanation->type = find_type(heap, location->block);
    read_contents(explanation, length);
    return explanation;
}

void explanation_free(struct explanation *explanation)
{
    call_stack_clear(&explanation->stack);
    g_array_unref(explanation->contents);
    g_free(explanation);
}
