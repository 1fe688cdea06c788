#include "cli/output/heap/explain.h"

#include "cli/base/path.h"
#include "cli/base/units.h"
#include "cli/output/heap/heap_report.h"
#include "cli/target/symbols/symbols.h"

#include <inttypes.h>

enum { QUOTED_LENGTH = 40, SHORTEST_QUOTE = 3 };

const char *permissions_text(unsigned permissions)
{
    static const char *const texts[] = {"---", "r--", "-w-", "rw-", "--x", "r-x", "-wx", "rwx"};
    return texts[permissions];
}

static void append_distance(GString *text, uint64_t distance, const char *relation)
{
    g_string_append_printf(text, "%s byte%s %s ", human_count(distance).text, plural(distance), relation);
}

static void append_position(GString *text, int64_t offset, uint64_t size)
{
    if (offset == 0)
        g_string_append(text, "the start of ");
    else if (offset < 0)
        append_distance(text, -(uint64_t)offset, "before");
    else if ((uint64_t)offset < size)
        append_distance(text, (uint64_t)offset, "inside");
    else
        append_distance(text, (uint64_t)offset - size, "after");
}

static void append_block(GString *text, const struct heap_model *heap, const struct location *location)
{
    struct heap_block block = blocks_get(&heap->blocks, location->block);
    append_position(text, location->offset, block.size);
    g_string_append_printf(text, "the %s %" PRIu64 "-byte block [0x%" PRIx64 ",0x%" PRIx64 ")",
                           block.place == PLACE_LIVE ? "live" : "free", block.size, block.address,
                           block.address + block.size);
}

static void append_stack(GString *text, const struct explanation *explanation)
{
    const struct location *location = &explanation->location;
    const struct thread *thread = location->thread;
    if (!location->segment || !location->segment->permissions) {
        g_string_append_printf(
            text, "just past the end of the stack of thread %d, where an overflow of it faults", thread->id);
        return;
    }
    g_string_append_printf(text, "on the stack of thread %d", thread->id);
    if (location->address < thread->stack_pointer) {
        g_string_append(text, ", ");
        append_distance(text, thread->stack_pointer - location->address, "below");
        g_string_append(text, "its stack pointer, where calls that have returned were");
    } else if (explanation->frame < explanation->stack.count) {
        g_string_append_printf(text, ", in frame #%zu (%s)", explanation->frame,
                               frame_name(&explanation->stack.frames[explanation->frame]));
    }
}

static void append_module(GString *text, const struct location *location)
{
    const struct global *global = &location->global;
    const char *module = path_last_part(location->module->path);
    if (!global->name) {
        g_string_append_printf(text, "in the %s of %s, at offset 0x%" PRIx64,
                               location->kind == LOCATION_CODE ? "code" : "data", module,
                               location->address - location->module->bias);
        return;
    }
    append_position(text, location->offset, global->size);
    if (global->is_function)
        g_string_append(text, "the function");
    else
        g_string_append_printf(text, "the %" PRIu64 "-byte global", global->size);
    g_string_append_printf(text, " %s of %s", demangle_symbol(global->name), module);
}

static void append_mapping(GString *text, const struct segment *segment, uint64_t address)
{
    g_string_append_printf(text, "in the mapping [0x%" PRIx64 ",0x%" PRIx64 ") (%s", segment->start,
                           segment->end, permissions_text(segment->permissions));
    if (segment->file)
        g_string_append_printf(text, ", %s at offset 0x%" PRIx64 ")", segment->file,
                               segment->file_offset + (address - segment->start));
    else
        g_string_append(text, ", anonymous)");
}

char *location_sentence(const struct explanation *explanation)
{
    const struct location *location = &explanation->location;
    GString *text = g_string_new(NULL);
    g_string_printf(text, "0x%" PRIx64 " is ", location->address);
    switch (location->kind) {
    case LOCATION_BLOCK:
    case LOCATION_NEAR_BLOCK:
        append_block(text, explanation->heap, location);
        break;
    case LOCATION_HEAP:
        g_string_append(text, explanation->heap->complete
                                  ? "in the heap but near no block: unused room, or the allocator's records"
                                  : "in the heap, near no block that could be read");
        break;
    case LOCATION_STACK:
        append_stack(text, explanation);
        break;
    case LOCATION_GLOBAL:
    case LOCATION_CODE:
        append_module(text, location);
        break;
    case LOCATION_MAPPING:
        append_mapping(text, location->segment, location->address);
        break;
    case LOCATION_UNMAPPED:
        g_string_append(text, location->address < NULL_REACH
                                  ? "not mapped: a null pointer, or an offset from one"
                                  : "not mapped");
        break;
    }
    g_string_append_c(text, '.');
    return g_string_free(text, false);
}

static void append_quote(GString *text, const struct target *target, uint64_t address)
{
    uint64_t available;
    const char *start = target_piece(target, address, &available);
    size_t length = 0, limit = MIN(available, QUOTED_LENGTH + 1);
    while (length < limit && g_ascii_isprint(start[length]))
        length++;
    if (length > QUOTED_LENGTH)
        g_string_append_printf(text, " \"%.*s\"...", QUOTED_LENGTH, start);
    else if (length >= SHORTEST_QUOTE && length < limit && start[length] == '\0')
        g_string_append_printf(text, " \"%s\"", start);
}

char *pointee_label(const struct explanation *explanation, const struct location *pointee)
{
    if (pointee->kind == LOCATION_UNMAPPED)
        return NULL;
    GString *text = g_string_new(NULL);
    if (pointee->block != NO_BLOCK) {
        const struct blocks *blocks = &explanation->heap->blocks;
        g_string_printf(text, "%s %" PRIu64 "-byte block",
                        blocks_is_live(blocks, pointee->block) ? "live" : "free",
                        blocks_size(blocks, pointee->block));
    } else if (pointee->global.name) {
        g_string_assign(text, demangle_symbol(pointee->global.name));
    } else if (pointee->module) {
        g_string_printf(text, "%s+0x%" PRIx64, path_last_part(pointee->module->path),
                        pointee->address - pointee->module->bias);
    } else if (pointee->thread) {
        g_string_printf(text, "stack of thread %d", pointee->thread->id);
    } else {
        g_string_assign(text, pointee->kind == LOCATION_HEAP ? "heap"
                              : pointee->segment->file       ? pointee->segment->file
                                                             : "anonymous mapping");
    }
    if (pointee->offset)
        g_string_append_printf(text, "%+" PRId64, pointee->offset);
    if (pointee->kind != LOCATION_CODE)
        append_quote(text, explanation->target, pointee->address);
    return g_string_free(text, false);
}

GPtrArray *explanation_findings(const struct explanation *explanation)
{
    const struct location *location = &explanation->location;
    if (location->block == NO_BLOCK)
        return finding_list_new();
    uint64_t block = explanation->heap->blocks.addresses[location->block];
    GPtrArray *findings = heap_resolve_findings(explanation->heap);
    for (unsigned i = findings->len; i-- > 0;) {
        const struct resolved_finding *finding = findings->pdata[i];
        if (finding->block.address != block && finding->neighbour.address != block)
            g_ptr_array_remove_index(findings, i);
    }
    return findings;
}

GPtrArray *caveats_without_heap(const struct target *target, const char *heap_problem)
{
    GPtrArray *caveats = g_ptr_array_new();
    for (const char *const *warning = target->warnings; *warning; warning++)
        g_ptr_array_add(caveats, (void *)*warning);
    g_ptr_array_add(caveats, (void *)heap_problem);
    return caveats;
}
