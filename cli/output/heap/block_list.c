#include "cli/output/heap/block_list.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "cli/base/printable.h"
#include "cli/base/units.h"
#include "cli/output/heap/heap_report.h"
#include "cli/output/json.h"
#include "cli/output/stack_text.h"
#include "cli/output/terminal.h"

typedef char *stack_renderer(const struct call_stack *stack);

/* Few stacks serve many blocks, so each is rendered once. */
struct stack_texts {
    const struct heap_model *heap;
    stack_renderer *render;
    GHashTable *texts;
};

/* NULL if the stack is unknown. */
static const char *stack_text(const struct stack_texts *stacks, uint32_t number)
{
    void *text = NULL;
    if (number == 0 || g_hash_table_lookup_extended(stacks->texts, GUINT_TO_POINTER(number), NULL, &text))
        return text;
    AUTO_CALL_STACK stack = {0};
    heap_resolve_stack(stacks->heap, number, &stack);
    text = stack.count > 0 ? stacks->render(&stack) : NULL;
    g_hash_table_insert(stacks->texts, GUINT_TO_POINTER(number), text);
    return text;
}

static char *render_place(const struct call_stack *stack)
{
    const struct frame *frame = call_stack_own_frame(stack);
    g_autofree char *location = frame_location(frame);
    g_autofree char *place =
        frame->function ? g_strconcat(frame->function, " ", location, NULL) : g_strdup(location);
    return printable(place);
}

static char *render_json(const struct call_stack *stack)
{
    json_t *frames = json_stack(stack);
    char *text = json_dumps(frames, JSON_COMPACT | JSON_HARMLESS);
    json_decref(frames);
    return text;
}

static uint32_t arena_of(const struct heap_model *heap, uint64_t address)
{
    const struct heap_region *region = heap_region_at(heap, address);
    return region ? region->arena : NO_ARENA;
}

static void print_block(FILE *out, const struct stack_texts *stacks, const struct heap_block *block)
{
    uint32_t arena = arena_of(stacks->heap, block->address);
    const char *allocated = stack_text(stacks, block->allocated_at),
               *freed = stack_text(stacks, block->freed_at);
    fprintf(out, "0x%-14" PRIx64 " %12" PRIu64 "  %-7s ", block->address, block->size,
            block_place_name(block->place));
    fprintf(out, "%5s", arena_label(stacks->heap, arena).text);
    if (allocated)
        fprintf(out, "  %s", allocated);
    if (freed)
        fprintf(out, "  (freed in %s)", freed);
    fputc('\n', out);
}

void print_block_list(FILE *out, const struct heap_model *heap, const struct block_selection *selection)
{
    g_autoptr(GHashTable) texts = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    const struct stack_texts stacks = {heap, render_place, texts};
    if (selection->indices->len > 0) {
        print_styled(out, STYLE_BOLD, "%-16s %12s  %-7s %5s%s", "address", "size", "state", "arena",
                     heap->blocks.allocated_at ? "  allocated in" : "");
        fputc('\n', out);
    }
    for (guint i = 0; i < selection->indices->len && !ferror(out); i++) {
        struct heap_block block = blocks_get(&heap->blocks, g_array_index(selection->indices, uint32_t, i));
        print_block(out, &stacks, &block);
    }
    print_styled(out, STYLE_PLAIN, "%s block%s, %s", human_count(selection->blocks).text,
                 plural(selection->blocks), human_size(selection->bytes).text);
    if (selection->indices->len > 0 && selection->indices->len < selection->blocks)
        print_styled(out, STYLE_PLAIN, "; the first %s shown", human_count(selection->indices->len).text);
    fputc('\n', out);
}

static void print_block_json(FILE *out, const struct stack_texts *stacks, const struct heap_block *block)
{
    uint32_t arena = arena_of(stacks->heap, block->address);
    const char *allocated = stack_text(stacks, block->allocated_at),
               *freed = stack_text(stacks, block->freed_at);
    fprintf(out, "{\"address\":\"0x%" PRIx64 "\",\"size\":%" PRIu64 ",\"state\":\"%s\"", block->address,
            MIN(block->size, INT64_MAX), block->place == PLACE_LIVE ? "live" : "free");
    if (block->place > PLACE_FREE)
        fprintf(out, ",\"cache\":\"%s\"", block_place_name(block->place));
    if (arena != NO_ARENA)
        fprintf(out, ",\"arena\":%u", arena);
    if (block->context != 0)
        fprintf(out, ",\"context\":%u", block->context);
    if (allocated)
        fprintf(out, ",\"allocated_at\":%s", allocated);
    if (freed)
        fprintf(out, ",\"freed_at\":%s", freed);
    fputc('}', out);
}

void print_block_list_json(FILE *out, const struct heap_model *heap, const struct block_selection *selection)
{
    json_t *document = heap_json_document(heap);
    json_object_set_new(document, "matched", json_totals(selection->blocks, selection->bytes));
    fputc('{', out);
    json_dumpf(document, out, JSON_COMPACT | JSON_EMBED | JSON_HARMLESS);
    json_decref(document);

    g_autoptr(GHashTable) texts = g_hash_table_new_full(NULL, NULL, NULL, free);
    const struct stack_texts stacks = {heap, render_json, texts};
    fputs(",\"blocks\":[", out);
    for (guint i = 0; i < selection->indices->len && !ferror(out); i++) {
        struct heap_block block = blocks_get(&heap->blocks, g_array_index(selection->indices, uint32_t, i));
        fputs(i > 0 ? ",\n" : "\n", out);
        print_block_json(out, &stacks, &block);
    }
    fputs("\n]}\n", out);
}
