/* The libmcheck reader's steps, in order, and what it takes from the root record. */
#include <string.h>

#include "cli/base/order.h"
#include "cli/heaps/mcheck/state.h"
#include "libmcheck/rt/os/os.h"

const struct allocator mcheck_allocator = {
    .name = "libmcheck",
    .records_stacks = true,
    .has_contexts = true,
    .caches = "magazines and quarantine",
    .trim = "malloc_trim(0)",
};

/* A guarded block of no bytes lies in a guard page, which a core need not hold. */
static const void *read_target(void *target, uint64_t address, size_t size)
{
    static const uint64_t nothing;
    return size == 0 ? &nothing : target_bytes(target, address, size);
}

static bool is_same_damage(const struct finding *known, const struct finding *found)
{
    if (known->kind != FINDING_OVERFLOW && known->kind != FINDING_UNDERFLOW &&
        known->kind != FINDING_USE_AFTER_FREE)
        return known->kind == found->kind && known->address == found->address;
    if (found->block.state == BLOCK_NONE)
        return false;
    return known->block.address == found->block.address ||
           (known->neighbour.state != BLOCK_NONE && known->neighbour.address == found->block.address);
}

/* Takes a finding from the verifier, unless the process has already recorded the same damage. */
static void take_finding(void *context, const struct finding *found)
{
    struct mcheck *mcheck = context;
    const GArray *findings = mcheck->heap->findings;
    bool has_room = findings->len < HEAP_MAX_FINDINGS;
    for (guint i = 0;
         has_room && i < findings->len && g_array_index(findings, struct heap_finding, i).recorded; i++)
        if (is_same_damage(&g_array_index(findings, struct heap_finding, i).record, found))
            return;
    struct finding finding = *found;
    const struct heap_context *owner =
        g_hash_table_lookup(mcheck->contexts, GUINT_TO_POINTER(finding.block.context));
    if (owner)
        memcpy(finding.context, owner->name, sizeof finding.context);
    finding.count = 1;
    heap_add_finding(mcheck->heap, &finding, false, NULL);
}

/* The process's own findings go before those that locating the heap has added. */
static void read_recorded_findings(struct mcheck *mcheck)
{
    GArray *findings = mcheck->heap->findings;
    guint kept = 0;
    for (size_t i = 0; i < mcheck->root->finding_count; i++) {
        struct heap_finding finding = {mcheck->root->findings[i], .recorded = true};
        if (finding.record.kind == FINDING_NONE || finding.record.kind >= FINDING_KINDS)
            continue;
        finding.record.function[sizeof finding.record.function - 1] = '\0';
        finding.record.context[sizeof finding.record.context - 1] = '\0';
        g_array_insert_val(findings, kept++, finding);
    }
    mcheck->heap->findings_omitted += MIN(mcheck->root->findings_dropped, UINT32_MAX);
}

/* Each of the root's lists is of records that open with the address of the next. */
static GPtrArray *read_list(struct mcheck *mcheck, uint64_t address, size_t size, GArray *addresses)
{
    GPtrArray *records = g_ptr_array_new();
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    while (address != 0 && g_hash_table_add(seen, GSIZE_TO_POINTER(address))) {
        const uint64_t *record = mcheck_record(mcheck, address, size);
        if (!record) {
            heap_add_gap(mcheck->heap, "Some of the allocator's records are not in the core.");
            break;
        }
        g_ptr_array_add(records, (void *)record);
        if (addresses)
            g_array_append_val(addresses, address);
        address = *record;
    }
    return records;
}

static void read_threads(struct mcheck *mcheck)
{
    g_autoptr(GPtrArray) records =
        read_list(mcheck, (uintptr_t)mcheck->root->threads, sizeof(struct thread_record), NULL);
    for (guint i = records->len; i-- > 0;) {
        const struct thread_record *record = records->pdata[i];
        struct heap_thread thread = {.id = record->id,
                                     .arena = record->arena <= MAX_ARENAS ? record->arena : NO_ARENA};
        if (thread.id != 0)
            g_array_append_val(mcheck->heap->threads, thread);
    }
}

static void read_contexts(struct mcheck *mcheck)
{
    g_autoptr(GPtrArray) records =
        read_list(mcheck, (uintptr_t)mcheck->root->contexts, sizeof(struct context_record), NULL);
    for (guint i = 0; i < records->len; i++) {
        const struct context_record *record = records->pdata[i];
        if (record->number == 0)
            continue;
        struct heap_context *context = g_new(struct heap_context, 1);
        *context = (struct heap_context){record->number, record->parent, .deleted = record->deleted != 0};
        memcpy(context->name, record->name, sizeof context->name - 1);
        g_hash_table_insert(mcheck->contexts, GUINT_TO_POINTER(context->number), context);
    }
}

/* Our tables point to blocks, so they must not be taken for the program's roots. */
static void read_own_mappings(struct mcheck *mcheck)
{
    struct heap_model *heap = mcheck->heap;
    uint64_t root = (uintptr_t)mcheck->root->self, first = 0;
    const struct target_module *module = target_module_at(mcheck->target, root);
    if (module && !module->is_executable)
        heap->library = module;
    if (heap->library && strstr(heap->library->path, "/libmcheck.so"))
        heap_add_owned(heap, heap->library->start, heap->library->end);
    heap_add_owned(heap, root, root + sizeof(struct root));

    target_word(mcheck->target, (uintptr_t)mcheck->root->internal_mappings, &first);
    g_autoptr(GArray) addresses = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    g_autoptr(GPtrArray) records = read_list(mcheck, first, sizeof(struct internal_mapping), addresses);
    for (guint i = 0; i < records->len; i++) {
        uint64_t start = g_array_index(addresses, uint64_t, i);
        uint64_t end = start + ((const struct internal_mapping *)records->pdata[i])->length;
        if (end <= start || !target_segment_at(mcheck->target, end - 1))
            continue;
        heap_add_owned(heap, start, end);
        heap->accounts.overhead +=
            mcheck->target->knows_residency ? target_resident_bytes(mcheck->target, start, end) : 0;
    }
}

/* A process from before there was a pool gave its number to an ordinary arena, if it had used all the others.
 */
static bool is_pool(const struct mcheck *mcheck, const struct heap_arena *arena)
{
    return arena->id == POOL_ARENA && (!mcheck->arena_seen[POOL_ARENA - 1] || arena->threads == 0);
}

static void list_arenas(const struct mcheck *mcheck)
{
    for (uint32_t id = 0; id <= MAX_ARENAS; id++) {
        uint64_t address = mcheck->root ? (uintptr_t)mcheck->root->arenas[id] : 0;
        const struct arena_record *record = address ? mcheck_record(mcheck, address, sizeof *record) : NULL;
        struct heap_arena arena = {.id = id, .corrupt = mcheck->arena_corrupt[id]};
        if (record) {
            arena.corrupt |= record->corrupt != 0;
            arena.address = address;
            arena.threads = record->threads;
        }
        if (!mcheck->arena_seen[id] && (!record || (id == FALLBACK_ARENA && !arena.corrupt)))
            continue;
        g_array_append_val(mcheck->heap->arenas, arena);
        if (is_pool(mcheck, &arena))
            mcheck->heap->pool_arena = id;
    }
}

static int by_key(const void *left, const void *right)
{
    return COMPARE(left, right);
}

static void list_classes_and_contexts(const struct mcheck *mcheck)
{
    g_autoptr(GList) sizes = g_list_sort(g_hash_table_get_keys(mcheck->classes), by_key);
    for (const GList *size = sizes; size; size = size->next)
        g_array_append_vals(mcheck->heap->classes, g_hash_table_lookup(mcheck->classes, size->data), 1);
    g_autoptr(GList) numbers = g_list_sort(g_hash_table_get_keys(mcheck->contexts), by_key);
    for (const GList *number = numbers; number; number = number->next)
        g_array_append_vals(mcheck->heap->contexts, g_hash_table_lookup(mcheck->contexts, number->data), 1);
}

static void read_root(struct mcheck *mcheck)
{
    static const char *const levels[] = {
        [LEVEL_FAST] = "fast", [LEVEL_FULL] = "full", [LEVEL_GUARD] = "guard"};
    struct heap_model *heap = mcheck->heap;
    if (!mcheck->root) {
        heap->layout = g_strdup_printf("format %u", mcheck->view.version);
        heap_add_gap(heap,
                     "The root record is missing, and with it sites, recorded findings and mapped blocks.");
        return;
    }
    heap->layout = g_strdup_printf("level %s, format %u", levels[mcheck->root->level], mcheck->root->version);
    heap->stack_depot = (uintptr_t)mcheck->root->stacks;
    if (mcheck->root->site_count > 0 && !mcheck->view.sites)
        heap_add_gap(heap, "The table of sites is not in the core.");
    read_recorded_findings(mcheck);
    read_threads(mcheck);
    read_contexts(mcheck);
    read_own_mappings(mcheck);
}

static void find_fills(const struct mcheck *mcheck)
{
    const struct patterns *patterns = &mcheck->view.patterns;
    struct heap_fills *fills = &mcheck->heap->fills;
    memcpy(fills->canary, patterns->canary, FILL_SIZE);
    memcpy(fills->poison, patterns->poison, FILL_SIZE);
    crash_junk_of(patterns, mcheck->root ? mcheck->root->level : LEVEL_FAST, fills->junk);
}

static enum outcome read_heap(struct mcheck *mcheck, GError **error)
{
    mcheck_locate(mcheck);
    if (!mcheck->root && mcheck->extents->len == 0) {
        if (!mcheck->has_other_version)
            return OUTCOME_ABSENT;
        fail(error, "%s: its heap is in libmcheck's format %u, and this heapward reads formats 1 to %d; %s",
             mcheck->target->name, mcheck->other_version, FORMAT_VERSION,
             mcheck->other_version > FORMAT_VERSION ? "use a newer one"
                                                    : "no release wrote that, so the core may be damaged");
        return OUTCOME_REFUSED;
    }
    read_root(mcheck);
    mcheck_book_extents(mcheck);
    if (mcheck->verifier.incomplete && mcheck->heap->gaps->len == 0)
        heap_add_gap(mcheck->heap, "The contents of some blocks are not in the core.");
    find_fills(mcheck);
    list_arenas(mcheck);
    list_classes_and_contexts(mcheck);
    return OUTCOME_READ;
}

enum outcome mcheck_read(struct heap_model *heap, unsigned parts, GError **error)
{
    struct mcheck mcheck = {
        .heap = heap,
        .target = heap->target,
        .parts = parts,
        .view = {.read = read_target, .context = heap->target},
        .verifier = {.found = take_finding, .context = &mcheck},
        .extents = g_array_new(FALSE, FALSE, sizeof(struct extent)),
        .classes = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .contexts = g_hash_table_new_full(NULL, NULL, NULL, g_free),
    };
    enum outcome outcome = read_heap(&mcheck, error);
    g_array_unref(mcheck.extents);
    g_hash_table_unref(mcheck.classes);
    g_hash_table_unref(mcheck.contexts);
    return outcome;
}
