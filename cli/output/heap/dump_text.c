#include "cli/output/heap/dump.h"

#include <inttypes.h>

#include "cli/base/order.h"
#include "cli/base/units.h"
#include "cli/output/finding_text.h"
#include "cli/output/heap/crash_report.h"
#include "cli/output/heap/heap_report.h"
#include "cli/output/heap/mappings_report.h"
#include "cli/output/terminal.h"

/* What fits on one screen. */
enum { BRIEF_FINDINGS = 3, BRIEF_ARENAS = 6, BRIEF_CLASSES = 4, BRIEF_CONTEXTS = 4 };

#define ACCOUNT_TITLES "%12s %10s %10s %10s %10s %10s"

struct dump {
    FILE *out;
    const struct heap_model *heap;
    bool everything;
};

static void print_rest(const struct dump *dump, size_t shown, size_t all, const char *what)
{
    if (shown < all)
        print_line(dump->out, "  and %s more %s (--all)", human_count(all - shown).text, what);
}

static size_t how_many(const struct dump *dump, size_t all, size_t brief)
{
    return dump->everything ? all : MIN(all, brief);
}

static void print_finding_lines(const struct dump *dump)
{
    const struct heap_model *heap = dump->heap;
    g_autoptr(GPtrArray) findings = heap_resolve_findings(heap);
    size_t shown = how_many(dump, findings->len, BRIEF_FINDINGS);
    if (findings->len > 0)
        fputc('\n', dump->out);
    for (size_t i = 0; i < shown; i++) {
        const struct resolved_finding *finding = findings->pdata[i];
        const char *detail = g_array_index(heap->findings, struct heap_finding, i).detail;
        g_autofree char *title = finding_title(finding);
        g_autofree char *sentence = finding_sentence(finding);
        print_styled(dump->out, STYLE_ERROR, "%s", title);
        if (detail && finding->block.state != BLOCK_NONE)
            print_styled(dump->out, STYLE_PLAIN, ", block 0x%" PRIx64, finding->block.address);
        print_line(dump->out, ": %s", detail ? detail : sentence);
    }
    print_rest(dump, shown, findings->len + heap->findings_omitted, "findings");
    /* One hunt serves them all. */
    for (size_t i = 0; i < shown; i++) {
        const struct resolved_finding *finding = findings->pdata[i];
        if (finding->hunt_command) {
            print_hunt_command(dump->out, finding);
            break;
        }
    }
}

static void print_account(const struct dump *dump, const char *name, uint64_t bytes, const char *meaning)
{
    uint64_t held = heap_held(&dump->heap->accounts);
    print_line(dump->out, "  %-9s %10s %4.0f%%  %s", name, human_size(bytes).text,
               held ? 100.0 * (double)bytes / (double)held : 0.0, meaning);
}

static void print_totals(const struct dump *dump)
{
    const struct heap_model *heap = dump->heap;
    const struct heap_accounts *accounts = &heap->accounts;
    fputc('\n', dump->out);
    print_styled(dump->out, STYLE_BOLD, "The heap holds %s%s", heap->complete ? "" : "at least ",
                 human_size(heap_held(accounts)).text);
    print_line(dump->out, " (%s: %s).", heap->allocator->name, heap->layout);

    g_autofree char *live =
        g_strdup_printf("%s block%s", human_count(accounts->live_blocks).text, plural(accounts->live_blocks));
    g_autofree char *cached =
        g_strdup_printf("%s freed block%s in %s", human_count(accounts->cached_blocks).text,
                        plural(accounts->cached_blocks), heap->allocator->caches);
    print_account(dump, "live", accounts->live, live);
    print_account(dump, "overhead", accounts->overhead, "rounding and metadata");
    print_account(dump, "cached", accounts->cached, cached);
    print_account(dump, "free", accounts->free, "but still held");
    if (accounts->unknown > 0)
        print_account(dump, "unknown", accounts->unknown, "missing or damaged");
    print_line(dump->out, "  %-9s %10s        given back, or never touched", "released",
               human_size(accounts->released).text);

    g_autofree char *waste = heap_waste_sentence(heap);
    if (waste) {
        print_styled(dump->out, STYLE_WARNING, "%s", waste);
        fputc('\n', dump->out);
    }
}

static void print_titles(const struct dump *dump, const char *label, const char *last)
{
    fputc('\n', dump->out);
    print_styled(dump->out, STYLE_BOLD, "%-14s" ACCOUNT_TITLES "%s", label, "blocks", "live", "overhead",
                 "cached", "free", "released", last);
    fputc('\n', dump->out);
}

/* Leaves the line open. */
static void print_row(const struct dump *dump, const char *label, const struct heap_accounts *accounts)
{
    print_styled(dump->out, STYLE_PLAIN, "%-14s" ACCOUNT_TITLES, label,
                 human_count(accounts->live_blocks).text, human_size(accounts->live).text,
                 human_size(accounts->overhead).text, human_size(accounts->cached).text,
                 human_size(accounts->free).text, human_size(accounts->released).text);
}

static int arenas_by_interest(const void *left, const void *right)
{
    const struct heap_arena *a = left, *b = right;
    return a->corrupt != b->corrupt ? b->corrupt - a->corrupt
                                    : COMPARE(heap_held(&b->accounts), heap_held(&a->accounts));
}

static int classes_by_bytes(const void *left, const void *right)
{
    const struct heap_class *a = left, *b = right;
    return COMPARE(b->accounts.live + b->accounts.cached, a->accounts.live + a->accounts.cached);
}

static int contexts_by_bytes(const void *left, const void *right)
{
    const struct heap_context *a = left, *b = right;
    return COMPARE(b->accounts.live, a->accounts.live);
}

/* A table that is shown whole keeps its own order; one that is cut shows the rows that matter most. */
static GArray *pick_rows(const struct dump *dump, GArray *rows, size_t brief, GCompareFunc order)
{
    GArray *picked = g_array_copy(rows);
    if (how_many(dump, rows->len, brief) < rows->len) {
        g_array_sort(picked, order);
        g_array_set_size(picked, (guint)brief);
    }
    return picked;
}

static void print_arenas(const struct dump *dump)
{
    const struct heap_model *heap = dump->heap;
    g_autoptr(GArray) arenas = pick_rows(dump, heap->arenas, BRIEF_ARENAS, arenas_by_interest);
    if (arenas->len > 0 || heap_held(&heap->mapped) > 0)
        print_titles(dump, "arena", "  threads");
    for (guint i = 0; i < arenas->len; i++) {
        const struct heap_arena *arena = &g_array_index(arenas, struct heap_arena, i);
        bool is_pool = heap_is_pool(heap, arena->id);
        print_row(dump, is_pool ? POOL_NAME : arena_label(heap, arena->id).text, &arena->accounts);
        if (!is_pool)
            print_styled(dump->out, STYLE_PLAIN, " %8s",
                         arena->address ? human_count(arena->threads).text : "?");
        if (arena->corrupt)
            print_styled(dump->out, STYLE_ERROR, "  corrupt");
        fputc('\n', dump->out);
    }
    if (heap_held(&heap->mapped) > 0) {
        print_row(dump, "own mappings", &heap->mapped);
        fputc('\n', dump->out);
    }
    print_rest(dump, arenas->len, heap->arenas->len, "arenas");
}

static void print_classes(const struct dump *dump)
{
    g_autoptr(GArray) classes = pick_rows(dump, dump->heap->classes, BRIEF_CLASSES, classes_by_bytes);
    if (classes->len > 0)
        print_titles(dump, "size up to", "");
    for (guint i = 0; i < classes->len; i++) {
        const struct heap_class *class = &g_array_index(classes, struct heap_class, i);
        print_row(dump, human_count(class->size).text, &class->accounts);
        fputc('\n', dump->out);
    }
    print_rest(dump, classes->len, dump->heap->classes->len, "size classes");
}

static void print_contexts(const struct dump *dump)
{
    g_autoptr(GArray) contexts = pick_rows(dump, dump->heap->contexts, BRIEF_CONTEXTS, contexts_by_bytes);
    if (contexts->len == 0)
        return;
    fputc('\n', dump->out);
    print_styled(dump->out, STYLE_BOLD, "%-7s %6s%12s %10s  %s", "context", "parent", "blocks", "live",
                 "name");
    fputc('\n', dump->out);
    for (guint i = 0; i < contexts->len; i++) {
        const struct heap_context *context = &g_array_index(contexts, struct heap_context, i);
        print_line(dump->out, "%-7u %6s%12s %10s  %s%s", context->number,
                   context->parent ? human_count(context->parent).text : "-",
                   human_count(context->accounts.live_blocks).text, human_size(context->accounts.live).text,
                   context->name, context->deleted ? " (deleted)" : "");
    }
    print_rest(dump, contexts->len, dump->heap->contexts->len, "contexts");
}

static void print_heaps(const struct dump *dump)
{
    print_titles(dump, "heap at", "    arena");
    for (guint i = 0; i < dump->heap->regions->len; i++) {
        const struct heap_region *region = &g_array_index(dump->heap->regions, struct heap_region, i);
        if (region->kind != REGION_HEAP)
            continue;
        g_autofree char *label = g_strdup_printf("0x%" PRIx64, region->start);
        print_row(dump, label, &region->accounts);
        print_line(dump->out, " %8s", arena_label(dump->heap, region->arena).text);
    }
}

static void print_threads(const struct dump *dump)
{
    fputc('\n', dump->out);
    print_styled(dump->out, STYLE_BOLD, "%-8s %5s %14s %10s", "thread", "arena", "cached blocks", "cached");
    fputc('\n', dump->out);
    for (guint i = 0; i < dump->heap->threads->len; i++) {
        const struct heap_thread *thread = &g_array_index(dump->heap->threads, struct heap_thread, i);
        g_autofree char *id = thread->id ? g_strdup_printf("%u", thread->id) : g_strdup("unknown");
        print_line(dump->out, "%-8s %5s %14s %10s", id, arena_label(dump->heap, thread->arena).text,
                   thread->knows_cache ? human_count(thread->cached_blocks).text : "-",
                   thread->knows_cache ? human_size(thread->cached).text : "-");
    }
}

void print_dump(FILE *out, const struct heap_model *heap, bool everything)
{
    g_autoptr(Mappings) mappings = mappings_find(heap, true);
    g_autoptr(GHashTable) users = area_users_find(heap, mappings);
    const struct dump dump = {out, heap, everything};
    print_fate(out, heap, FATE_SOURCE | (everything ? FATE_EVERYTHING : 0));
    print_finding_lines(&dump);
    print_mappings(out, mappings, users, everything);
    if (!heap->allocator->is_unknown)
        print_totals(&dump);
    print_arenas(&dump);
    print_classes(&dump);
    print_contexts(&dump);
    if (everything && !heap->allocator->is_unknown) {
        print_heaps(&dump);
        print_threads(&dump);
    }
    g_autoptr(GPtrArray) caveats = heap_caveats(heap);
    if (caveats->len > 0)
        fputc('\n', out);
    print_heap_caveats(out, heap);
}
