/* Names the block that glibc died over, when the heap no longer shows it.  glibc refuses a double or invalid
 * free before it does harm, and malloc_consolidate overwrites a bad link before it follows it; so the
 * evidence is in the registers of malloc's frames.  Which register holds what varies with the build, so every
 * value is tested against the heap. */
#include <inttypes.h>

#include "cli/heaps/glibc/chunks.h"
#include "cli/heaps/glibc/lists.h"

enum { MOST_SEARCHED = 64 << 20 }; /* of a merged chunk, for a link that is still in it */

static bool contains(const GArray *values, uint64_t value)
{
    for (guint i = 0; i < values->len; i++)
        if (g_array_index(values, uint64_t, i) == value)
            return true;
    return false;
}

/* What malloc's frames put in registers, in ascending order.  A value that its caller had there is the
 * program's. */
static GArray *values_of_malloc(const struct glibc *glibc)
{
    GArray *values = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    size_t count, first = 0;
    const struct call *calls = target_calls(glibc->target, glibc->target->threads, &count);
    while (first < count && !glibc_is_malloc_code(glibc, calls[first].pc))
        first++;
    size_t caller = first;
    while (caller < count && glibc_is_malloc_code(glibc, calls[caller].pc))
        caller++;
    for (size_t i = first; i < caller && caller < count; i++)
        for (size_t n = 0; n < PRESERVED_REGISTERS; n++)
            if (calls[i].preserved[n] != calls[caller].preserved[n])
                g_array_append_val(values, calls[i].preserved[n]);
    g_array_sort(values, compare_starts);
    return values;
}

/* The size of the chunk, if it has a header and has been freed; or 0.  It may lie inside a larger free one.
 */
static uint64_t size_if_freed(struct glibc *glibc, uint64_t chunk)
{
    const struct run *run = glibc_run_at(glibc, chunk);
    const struct chunk_header *header = GLIBC_VIEW(glibc, struct chunk_header, chunk);
    if (!run || !run->arena || !header || !is_aligned(chunk, CHUNK_ALIGNMENT) ||
        header->size & run_forbidden_bits(run))
        return 0;
    uint64_t size = chunk_size(header->size);
    if (size < CHUNK_MINIMUM || size > run->end - chunk)
        return 0;
    enum chunk_mark mark = marks_get(&glibc->marks, chunk);
    const struct chunk_header *next = GLIBC_VIEW(glibc, struct chunk_header, chunk + size);
    bool is_freed = mark == MARK_IN_TCACHE || mark == MARK_IN_FASTBIN || (run->top && chunk >= run->top) ||
                    (next && chunk + size < run->end && !(next->size & PREVIOUS_IN_USE));
    return is_freed ? size : 0;
}

/* The lowest value is the chunk; any other is the one after it. */
static void name_double_free(struct glibc *glibc, const GArray *values, struct finding *record)
{
    for (guint i = 0; i < values->len; i++) {
        for (uint64_t offset = 0; offset <= CHUNK_HEADER; offset += CHUNK_HEADER) {
            uint64_t chunk = g_array_index(values, uint64_t, i) - offset, size = size_if_freed(glibc, chunk);
            if (size == 0)
                continue;
            record->block = glibc_block_record(glibc_run_at(glibc, chunk)->arena, chunk, size, false);
            record->address = record->block.address;
            return;
        }
    }
}

/* Whether `chunk` could be what free made of a pointer that malloc never returned. */
static bool is_false_chunk(const struct glibc *glibc, uint64_t chunk)
{
    const struct target *target = glibc->target;
    const struct run *run = glibc_run_at(glibc, chunk);
    const struct target_module *module = target_module_at(target, chunk);
    struct chunk_header header;
    if (!target_read(target, chunk, &header, sizeof header) ||
        g_hash_table_contains(glibc->tcaches, GSIZE_TO_POINTER(chunk)) ||
        g_hash_table_contains(glibc->arena_places, GSIZE_TO_POINTER(chunk)) ||
        (module && !module->is_executable && module == glibc_module(glibc)) ||
        chunk - target->threads[0].thread_pointer + SMALLEST_PAGE / 4 < SMALLEST_PAGE / 2)
        return false;
    if (!run || !is_aligned(chunk, CHUNK_ALIGNMENT))
        return true;
    return run->arena ? glibc_chunk_role(run, chunk, header.size) == ROLE_INVALID : chunk != run->first;
}

/* Claims a pointer only if there is one candidate: the chunk, perhaps with the pointer that it came from. */
static void name_bad_free(const struct glibc *glibc, const GArray *values, struct finding *record)
{
    uint64_t found = 0;
    for (guint i = 0; i < values->len; i++) {
        uint64_t value = g_array_index(values, uint64_t, i);
        if (value == found || (found != 0 && value == found + CHUNK_HEADER) || !is_false_chunk(glibc, value))
            continue;
        if (found != 0)
            return;
        found = value;
    }
    if (found != 0) {
        record->kind = FINDING_BAD_FREE;
        record->address = found + CHUNK_HEADER;
    }
}

/* malloc_consolidate walks a pointer along the fastbins, and empties each before it follows its list.
 * Returns the size of the chunks in the one that it had reached, or 0. */
static uint64_t size_being_merged(const struct glibc *glibc, const GArray *values, const struct arena *arena)
{
    for (unsigned bin = 0; arena->body && glibc->traits.arena_head != HEAD_WITHOUT_FASTBINS && bin < FASTBINS;
         bin++) {
        uint64_t head = arena->address + glibc->traits.arena_head - (FASTBINS - bin) * sizeof head, first;
        if (contains(values, head) && target_word(glibc->target, head, &first) && first == 0)
            return CHUNK_MINIMUM + bin * CHUNK_ALIGNMENT;
    }
    return 0;
}

/* A chunk that was merged into the one below it, or into the top, still has its link.  Returns it, or 0. */
static uint64_t find_surviving_link(const struct glibc *glibc, const GArray *values, uint64_t start,
                                    uint64_t length, uint64_t size)
{
    for (uint64_t chunk = start; chunk - start < MIN(length, MOST_SEARCHED); chunk += CHUNK_ALIGNMENT) {
        const struct free_chunk *free = GLIBC_VIEW(glibc, struct free_chunk, chunk);
        if (!free)
            break;
        if (chunk_size(free->header.size) != size && chunk != start)
            continue;
        uint64_t link = glibc->traits.safe_linking ? reveal(chunk, free->links.forward) : free->links.forward;
        if (free->links.forward != 0 && link >= SMALLEST_PAGE && !target_segment_at(glibc->target, link) &&
            contains(values, link))
            return chunk;
    }
    return 0;
}

/* The chunk with the bad link was the last to be merged, so it is in the first chunk of the unsorted bin, or
 * in the top. */
static bool name_bad_link(struct glibc *glibc, const GArray *values, const struct arena *arena,
                          struct finding *record)
{
    uint64_t size = size_being_merged(glibc, values, arena);
    if (size == 0)
        return false;
    uint64_t newest = arena->body->bins[0].forward, length = size_if_freed(glibc, newest);
    uint64_t chunk =
        find_surviving_link(glibc, values, arena->body->top, size_if_freed(glibc, arena->body->top), size);
    if (chunk == 0 && length >= size)
        chunk = find_surviving_link(glibc, values, newest, length, size);
    if (chunk == 0 && length >= size)
        chunk = newest;
    if (chunk == 0)
        return false;
    record->kind = FINDING_USE_AFTER_FREE;
    record->access = ACCESS_WRITE;
    record->block = glibc_block_record(arena, chunk, size, false);
    record->address = record->block.address;
    return true;
}

static void report(struct glibc *glibc, struct finding record, const char *detail)
{
    record.thread = glibc->target->thread_count > 0 ? (uint32_t)glibc->target->threads[0].id : 0;
    record.arena = record.block.state == BLOCK_NONE ? NO_ARENA : record.block.arena;
    struct heap_finding finding = {record, .recorded = true, .at_crash = true, .detail = g_strdup(detail)};
    /* What the failed call had already written to the block is no second misuse. */
    GArray *findings = glibc->heap->findings;
    for (guint i = findings->len; i-- > 0;)
        if (record.block.state != BLOCK_NONE &&
            g_array_index(findings, struct heap_finding, i).record.block.address == record.block.address)
            g_array_remove_index(findings, i);
    g_array_prepend_val(findings, finding);
}

void glibc_explain_last_call(struct glibc *glibc)
{
    const char *message = glibc->heap->abort_message ? glibc->heap->abort_message : "";
    struct finding record = {.kind = (uint8_t)glibc_complaint_kind(message), .count = 1};
    /* Damage can cause any complaint but these two, for which glibc has found the block in a list. */
    bool is_sure = strstr(message, "double free detected") || strstr(message, "(fasttop)");
    if (!glibc->died_in_malloc || (glibc->heap->findings->len > 0 && !is_sure))
        return;
    g_autoptr(GArray) values = glibc->target->thread_count > 0 ? values_of_malloc(glibc)
                                                               : g_array_new(FALSE, FALSE, sizeof(uint64_t));
    if (record.kind == FINDING_NONE && glibc->heap->crash.has_fault)
        g_array_append_vals(values, glibc->heap->crash.fault.state.registers, MAX_REGISTERS);
    for (guint id = 0;
         id < glibc->arenas->len && (record.kind == FINDING_NONE || strstr(message, "malloc_consolidate"));
         id++) {
        if (name_bad_link(glibc, values, glibc->arenas->pdata[id], &record)) {
            report(glibc, record,
                   "The block was free, in a fastbin, and its link to the next one was overwritten. malloc "
                   "died following that link.");
            return;
        }
    }
    if (record.kind == FINDING_NONE)
        return;
    if (record.kind == FINDING_DOUBLE_FREE)
        name_double_free(glibc, values, &record);
    else if (record.kind == FINDING_BAD_FREE || strstr(message, "(): invalid size") ||
             strstr(message, "(out)"))
        name_bad_free(glibc, values, &record);
    g_autofree char *detail = g_strdup_printf(
        "glibc aborted with \"%s\".%s", message,
        record.address ? "" : " Neither the heap nor the registers show which block it was given.");
    report(glibc, record, detail);
}
