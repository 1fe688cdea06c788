#include "cli/output/heap/explain.h"

#include "cli/base/printable.h"
#include "cli/base/units.h"
#include "cli/output/heap/heap_report.h"
#include "cli/output/stack_text.h"
#include "cli/output/terminal.h"

#include <inttypes.h>
#include <string.h>

enum { FRAMES_AROUND = 3 };

static void print_origin(FILE *out, const char *heading, const struct call_stack *stack)
{
    if (stack->count == 0)
        return;
    print_line(out, "%s", heading);
    print_stack_with_source(out, stack);
}

static void print_block(FILE *out, const struct explanation *explanation)
{
    const struct heap_model *heap = explanation->heap;
    struct heap_block block = blocks_get(&heap->blocks, explanation->location.block);
    const struct heap_region *region = heap_region_at(heap, block.address);
    if (explanation->type)
        print_line(out, "Type: %s", explanation->type);
    if (block.place != PLACE_LIVE && block.place != PLACE_FREE)
        print_line(out, "Kept in: %s", block_place_name(block.place));
    if (region && heap_is_pool(heap, region->arena))
        print_line(out, "The block is in the " POOL_NAME ", with guard pages or padding around it.");
    else if (region && region->arena != NO_ARENA)
        print_line(out, "Arena: %" PRIu32, region->arena);
    else if (region && region->kind == REGION_MAPPED)
        print_line(out, "The block has a mapping of its own.");

    struct resolved_block resolved = heap_resolve_block(heap, explanation->location.block);
    print_origin(out, "freed here:", &resolved.freed_at);
    print_origin(out, "allocated here:", &resolved.allocated_at);
    if (!heap->allocator->records_stacks)
        print_line(out, "%s does not record where a block was allocated; libmcheck does.",
                   heap->allocator->name);
    resolved_block_clear(&resolved);
}

static void print_frames_around(FILE *out, const struct call_stack *stack, size_t frame)
{
    for (size_t i = frame - MIN(frame, FRAMES_AROUND); i < MIN(stack->count, frame + FRAMES_AROUND + 1);
         i++) {
        fputs(i == frame ? "  > " : "    ", out);
        print_frame(out, i, &stack->frames[i]);
        fputc('\n', out);
    }
}

static void print_content(FILE *out, const struct explanation *explanation, const struct content *content)
{
    const struct location *location = &explanation->location;
    bool is_asked = location->address - content->address < content->size;
    int64_t offset = (int64_t)(content->address - location->address + (uint64_t)location->offset);
    print_styled(out, is_asked ? STYLE_BOLD : STYLE_DIM, "  %c 0x%" PRIx64 " %+5" PRId64 " ",
                 is_asked ? '>' : ' ', content->address, offset);
    if (!content->available) {
        print_line(out, " not in the core");
        return;
    }
    for (size_t i = 0; i < content->size; i++)
        print_styled(out, content->address + i == location->address ? STYLE_BOLD : STYLE_PLAIN, " %02x",
                     content->bytes[i]);
    g_autofree char *text = printable_ascii(content->bytes, content->size);
    print_styled(out, STYLE_PLAIN, "%*s  |%s|", (int)((WORD_SIZE - content->size) * strlen(" ff")), "", text);
    g_autofree char *label = pointee_label(explanation, &content->pointee);
    if (label)
        print_styled(out, STYLE_PLACE, "  0x%" PRIx64 " -> %s", content->pointee.address, label);
    fputc('\n', out);
}

static void print_contents(FILE *out, const struct explanation *explanation)
{
    const struct location *location = &explanation->location;
    const GArray *contents = explanation->contents;
    bool any_available = false;
    for (size_t i = 0; i < contents->len; i++)
        any_available |= g_array_index(contents, struct content, i).available;
    if (!any_available) {
        if (contents->len)
            print_line(out, target_is_missing(explanation->target, location->address, location->address + 1)
                                ? "Its contents were cut off the core."
                                : "Its contents were not dumped.");
        return;
    }
    print_line(out, "contents:");
    for (size_t i = 0; i < contents->len; i++)
        print_content(out, explanation, &g_array_index(contents, struct content, i));
    if (explanation->bytes_left && (location->block != NO_BLOCK || location->global.name))
        print_line(out, "    and %s more byte%s (see --length)", human_count(explanation->bytes_left).text,
                   plural(explanation->bytes_left));
}

void print_explanation(FILE *out, const struct explanation *explanation, const char *heap_problem)
{
    g_autofree char *sentence = location_sentence(explanation);
    print_styled(out, STYLE_BOLD, "%s", sentence);
    fputc('\n', out);
    if (explanation->location.block != NO_BLOCK)
        print_block(out, explanation);
    else if (explanation->location.kind == LOCATION_CODE)
        print_stack_with_source(out, &explanation->stack);
    else if (explanation->frame < explanation->stack.count)
        print_frames_around(out, &explanation->stack, explanation->frame);
    print_contents(out, explanation);

    g_autoptr(GPtrArray) findings = explanation_findings(explanation);
    for (unsigned i = 0; i < findings->len; i++) {
        fputc('\n', out);
        print_heap_finding(out, explanation->heap, findings->pdata[i]);
    }
    if (explanation->heap) {
        print_heap_caveats(out, explanation->heap);
        return;
    }
    g_autoptr(GPtrArray) caveats = caveats_without_heap(explanation->target, heap_problem);
    for (unsigned i = 0; i < caveats->len; i++) {
        print_styled(out, STYLE_WARNING, "warning: ");
        print_line(out, "%s", (const char *)caveats->pdata[i]);
    }
}
