/* Turns what looked wrong into findings.  One overflow breaks every list that runs through its victim, and
 * a thread inside malloc leaves its arena briefly inconsistent; neither is reported. */
#include <string.h>

#include "cli/heaps/glibc/state.h"

enum {
    MAX_SUSPICIONS = 4 * HEAP_MAX_FINDINGS,
    /* One call changes a chunk, its two neighbours and their places in the bins. */
    MAX_EXCUSED = 8,
};

struct block_record glibc_block_record(const struct arena *arena, uint64_t chunk, uint64_t size, bool live)
{
    return (struct block_record){
        .address = chunk + CHUNK_HEADER,
        .size = size - CHUNK_OVERHEAD,
        .state = live ? BLOCK_LIVE : BLOCK_FREE,
        .arena = arena ? (uint16_t)arena->id : NO_ARENA,
    };
}

void glibc_suspect(struct glibc *glibc, struct suspicion suspicion, const char *format, ...)
{
    if (glibc->suspicions->len >= MAX_SUSPICIONS) {
        glibc->suspicions_omitted++;
        return;
    }
    struct finding *record = &suspicion.record;
    record->count = 1;
    record->access = record->length > 0 ? ACCESS_WRITE : ACCESS_UNKNOWN;
    if (!target_read(glibc->target, record->address, record->bytes,
                     MIN(record->length, sizeof record->bytes)))
        record->length = 0;

    va_list arguments;
    va_start(arguments, format);
    suspicion.detail = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_array_append_val(glibc->suspicions, suspicion);
}

void glibc_suspect_record(struct glibc *glibc, struct arena *arena, uint64_t address, const char *structure,
                          const char *problem)
{
    struct suspicion suspicion = {
        .record = {.kind = FINDING_CORRUPT_METADATA, .address = address, .length = sizeof(uint64_t)},
        .arena = arena,
    };
    g_strlcpy(suspicion.record.function, structure, sizeof suspicion.record.function);
    glibc_suspect(glibc, suspicion, "%s", problem);
}

enum finding_kind glibc_complaint_kind(const char *message)
{
    static const struct {
        const char *words;
        enum finding_kind kind;
    } complaints[] = {
        {"double free detected", FINDING_DOUBLE_FREE},
        {"double free or corruption (fasttop)", FINDING_DOUBLE_FREE},
        {"double free or corruption (top)", FINDING_DOUBLE_FREE},
        {"double free or corruption (!prev)", FINDING_DOUBLE_FREE},
        {"double free or corruption", FINDING_CORRUPT_METADATA},
        {"(): invalid pointer", FINDING_BAD_FREE},
        {"free(): ", FINDING_CORRUPT_METADATA},
        {"alloc(): ", FINDING_CORRUPT_METADATA},
        {"malloc_consolidate(): ", FINDING_CORRUPT_METADATA},
        {"_chunk(): ", FINDING_CORRUPT_METADATA},
        {"tcache_thread_shutdown(): ", FINDING_CORRUPT_METADATA},
        {"corrupted size vs. prev_size", FINDING_CORRUPT_METADATA},
        {"corrupted double-linked list", FINDING_CORRUPT_METADATA},
        {"invalid fastbin entry", FINDING_CORRUPT_METADATA},
        {"sysmalloc", FINDING_CORRUPT_METADATA},
    };
    /* A failed assertion of the program's may quote anything. */
    if (!message || (strstr(message, "Assertion") && !strstr(message, "malloc.c")))
        return FINDING_NONE;
    for (size_t i = 0; i < COUNT_OF(complaints); i++)
        if (strstr(message, complaints[i].words))
            return complaints[i].kind;
    return FINDING_NONE;
}

static struct suspicion *suspicion_number(const struct glibc *glibc, guint index)
{
    return &g_array_index(glibc->suspicions, struct suspicion, index);
}

static bool follows_from_another(const struct glibc *glibc, const struct suspicion *suspicion)
{
    for (guint i = 0; i < glibc->suspicions->len; i++) {
        const struct suspicion *other = suspicion_number(glibc, i);
        for (size_t n = 0; other->breaks_walk && n < COUNT_OF(suspicion->involves); n++)
            if (suspicion->involves[n] >= other->hides.start && suspicion->involves[n] < other->hides.end)
                return true;
        /* One write may cover both the key and the link of a block. */
        if (other < suspicion && !suspicion->breaks_walk && suspicion->record.block.state != BLOCK_NONE &&
            other->record.kind == suspicion->record.kind &&
            other->record.block.address == suspicion->record.block.address)
            return true;
    }
    return false;
}

static void excuse_busy_arenas(struct glibc *glibc)
{
    for (guint i = 0; i < glibc->suspicions->len; i++)
        if (suspicion_number(glibc, i)->arena)
            suspicion_number(glibc, i)->arena->suspicions++;
    for (guint id = 0; id < glibc->arenas->len; id++) {
        struct arena *arena = glibc->arenas->pdata[id];
        arena->excused =
            arena->suspicions > 0 && arena->suspicions <= MAX_EXCUSED && glibc_arena_is_busy(glibc, arena);
        if (arena->excused)
            heap_add_note(
                glibc->heap,
                "A thread was inside malloc, changing arena %u; what it had left half done is not reported.",
                id);
    }
}

static void report(struct glibc *glibc, struct suspicion *suspicion)
{
    struct finding *record = &suspicion->record;
    const struct run *run = glibc_run_at(glibc, record->address);
    const struct arena *arena = suspicion->arena ? suspicion->arena : run ? run->arena : NULL;
    record->arena = arena ? (uint16_t)arena->id : NO_ARENA;
    heap_add_finding(glibc->heap, record, false, suspicion->detail);
    if (suspicion->breaks_walk && suspicion->hides.end - suspicion->hides.start >= CHUNK_MINIMUM)
        heap_add_gap(glibc->heap, "Where a header is destroyed, one block may stand for several.");
}

void glibc_judge_suspicions(struct glibc *glibc)
{
    excuse_busy_arenas(glibc);
    for (int lost_headers = 1; lost_headers >= 0; lost_headers--) {
        for (guint i = 0; i < glibc->suspicions->len; i++) {
            struct suspicion *suspicion = suspicion_number(glibc, i);
            if (suspicion->breaks_walk == lost_headers && !(suspicion->arena && suspicion->arena->excused) &&
                !follows_from_another(glibc, suspicion))
                report(glibc, suspicion);
        }
    }
    glibc->heap->findings_omitted += glibc->suspicions_omitted;
}
