#include "cli/output/heap/heap_report.h"

#include <inttypes.h>

#include "cli/base/printable.h"
#include "cli/base/units.h"
#include "cli/output/finding_text.h"
#include "cli/output/json.h"
#include "cli/output/stack_text.h"
#include "cli/output/terminal.h"
#include "cli/target/target.h"

/* Waste gets a sentence once it is both 4 MiB and a third of what the heap holds. */
enum { NOTABLE_BYTES = 4 << 20, NOTABLE_PART = 3, POSITION_SIZE = 256 };

static void print_block_line(FILE *out, const char *role, const struct block_record *block)
{
    if (block->state != BLOCK_NONE)
        print_line(out, "  %-8s the %s%" PRIu64 "-byte block [0x%" PRIx64 ",0x%" PRIx64 ")", role,
                   block->state == BLOCK_FREE ? "freed " : "", block->size, block->address,
                   block->address + block->size);
}

static void print_damaged_bytes(FILE *out, const struct finding *facts)
{
    g_autoptr(GString) hex = g_string_new(NULL);
    size_t size = MIN(facts->length, FINDING_BYTES);
    for (size_t i = 0; i < size; i++)
        g_string_append_printf(hex, "%02x ", facts->bytes[i]);
    g_autofree char *text = printable_ascii(facts->bytes, size);
    if (facts->length > 0)
        print_line(out, "  %-8s %s |%s|", "bytes:", hex->str, text);
}

/* For an allocator that keeps no stacks: the report is about addresses and blocks alone. */
static void print_finding_by_address(FILE *out, const struct resolved_finding *finding)
{
    const struct finding *facts = &finding->facts;
    print_styled(out, STYLE_ERROR, "ERROR: %s", resolved_finding_kind(finding));
    if (facts->address != 0)
        print_styled(out, STYLE_ERROR, " on address 0x%" PRIx64, facts->address);
    if (facts->kind == FINDING_CORRUPT_METADATA && facts->function[0])
        print_styled(out, STYLE_PLAIN, " (%.*s)", (int)sizeof facts->function, facts->function);
    if (facts->arena != NO_ARENA)
        print_styled(out, STYLE_PLAIN, ", in arena %u", facts->arena);
    fputc('\n', out);
    for (guint i = 0; i < finding->notes->len; i++)
        print_line(out, "%s", (const char *)finding->notes->pdata[i]);
    if (facts->block.state != BLOCK_NONE) {
        char buffer[POSITION_SIZE];
        struct text position = TEXT_IN(buffer);
        describe_position(facts->address, &facts->block, &position);
        print_line(out, "  %-8s %s", "where:", text_string(&position));
    }
    print_damaged_bytes(out, facts);
    if (facts->kind == FINDING_OVERFLOW) {
        print_block_line(out, "culprit:", &facts->block);
        print_block_line(out, "victim:", &facts->neighbour);
    } else {
        print_block_line(out, "next to:", &facts->neighbour);
    }
    print_stack_with_source(out, &finding->stack);
    print_hunt_command(out, finding);
}

void print_heap_finding(FILE *out, const struct heap_model *heap, const struct resolved_finding *finding)
{
    if (!heap->allocator->records_stacks)
        print_finding_by_address(out, finding);
    else
        print_finding(out, finding);
}

struct arena_label arena_label(const struct heap_model *heap, uint32_t arena)
{
    struct arena_label label = {"-"};
    if (heap_is_pool(heap, arena))
        return (struct arena_label){"pool"};
    if (arena != NO_ARENA)
        g_snprintf(label.text, sizeof label.text, "%u", arena);
    return label;
}

GPtrArray *heap_caveats(const struct heap_model *heap)
{
    GPtrArray *caveats = g_ptr_array_new();
    for (const char *const *warning = heap->target->warnings; *warning; warning++)
        g_ptr_array_add(caveats, (char *)*warning);
    g_ptr_array_extend(caveats, heap->gaps, NULL, NULL);
    g_ptr_array_extend(caveats, heap->notes, NULL, NULL);
    return caveats;
}

void print_heap_caveats(FILE *out, const struct heap_model *heap)
{
    g_autoptr(GPtrArray) caveats = heap_caveats(heap);
    for (guint i = 0; i < caveats->len; i++) {
        print_styled(out, STYLE_WARNING, "%s: ", i < caveats->len - heap->notes->len ? "warning" : "note");
        print_line(out, "%s", (const char *)caveats->pdata[i]);
    }
}

json_t *heap_json_document(const struct heap_model *heap)
{
    g_autoptr(GPtrArray) caveats = heap_caveats(heap);
    json_t *document = json_document(heap->complete);
    json_object_set_new(document, "allocator", json_string(heap->allocator->name));
    json_object_set_new(document, "warnings", json_texts(caveats));
    return document;
}

static bool is_notable(const struct heap_model *heap, uint64_t bytes)
{
    return bytes >= NOTABLE_BYTES && bytes >= heap_held(&heap->accounts) / NOTABLE_PART;
}

char *heap_waste_sentence(const struct heap_model *heap)
{
    const struct heap_accounts *accounts = &heap->accounts;
    const struct heap_pinning *pinning = &heap->pinning;
    const char *trim = heap->allocator->trim;
    if (trim && is_notable(heap, pinning->bytes) && pinning->bytes >= accounts->free / 2)
        return g_strdup_printf("%s live block%s near the top, %s at 0x%" PRIx64
                               ", pin%s %s of free memory below; "
                               "%s would give most of it back.",
                               human_count(pinning->blocks).text, plural(pinning->blocks),
                               pinning->blocks == 1 ? "the one" : "such as the one", pinning->example,
                               pinning->blocks == 1 ? "s" : "", human_size(pinning->bytes).text, trim);
    if (is_notable(heap, accounts->free) && accounts->scattered >= accounts->free / 2)
        return g_strdup_printf(
            "The heap is fragmented: %s is free, but lies between live blocks, so it stays with the process.",
            human_size(accounts->scattered).text);
    if (is_notable(heap, accounts->free))
        return g_strdup_printf("%s is free and could be given back, but has not been yet%s%s%s.",
                               human_size(accounts->free).text, trim ? "; " : "", trim ? trim : "",
                               trim ? " would try" : "");
    if (is_notable(heap, accounts->cached))
        return g_strdup_printf(
            "%s of freed blocks wait in %s, where only requests of the same size can use them.",
            human_size(accounts->cached).text, heap->allocator->caches);
    if (is_notable(heap, accounts->overhead))
        return g_strdup_printf("%s goes on rounding and metadata, for %s live blocks.",
                               human_size(accounts->overhead).text, human_count(accounts->live_blocks).text);
    return NULL;
}
