#include "cli/output/heap/heap_page.h"

#include "cli/base/units.h"
#include "cli/output/capture.h"
#include "cli/output/finding_text.h"
#include "cli/output/heap/crash_report.h"
#include "cli/output/heap/heap_report.h"
#include "cli/output/heap/leaks_report.h"
#include "cli/output/heap/mappings_report.h"
#include "cli/output/stack_text.h"
#include "cli/output/terminal.h"

#include <inttypes.h>
#include <stdlib.h>

enum { MOST_FINDINGS = 20, MOST_MAPS = 128, MOST_ARENAS = 512, MOST_CAVEATS = 20, POSITION_SIZE = 256 };

static void add_passage(struct page *page, struct capture *passage)
{
    g_autofree char *text = capture_finish(passage);
    if (passage->size > 0)
        page_preformatted(page, text);
}

/* A finding without any of the heap's bytes, which the full report quotes and which may be secrets. */
static void print_finding_places(FILE *out, const struct resolved_finding *finding)
{
    static const char *const titles[STACK_ROLES] = {
        [STACK_FOUND] = "found here:",
        [STACK_ALLOCATED] = "allocated here:",
        [STACK_FREED] = "freed here:",
        [STACK_NEIGHBOUR_ALLOCATED] = "its neighbour was allocated here:",
        [STACK_NEIGHBOUR_FREED] = "its neighbour was freed here:",
    };
    char buffer[POSITION_SIZE];
    struct text position = TEXT_IN(buffer);
    if (finding->block.state != BLOCK_NONE)
        describe_position(finding->facts.address, &finding->facts.block, &position);
    else
        text_format(&position, "at 0x%" PRIx64, finding->facts.address);
    print_line(out, "%s", text_string(&position));
    for (enum stack_role role = 0; role < STACK_ROLES; role++) {
        const struct call_stack *stack = resolved_finding_stack(finding, role);
        if (stack->count > 0)
            print_line(out, "%s", titles[role]);
        print_stack(out, stack);
    }
}

static void write_findings(struct page *page, const struct heap_model *heap, bool with_contents)
{
    g_autoptr(GPtrArray) findings = heap_resolve_findings(heap);
    size_t shown = MIN(findings->len, MOST_FINDINGS);
    for (size_t i = 0; i < shown; i++) {
        g_autofree char *title = finding_title(findings->pdata[i]);
        page_heading(page, title);
        struct capture report;
        if (with_contents)
            print_heap_finding(capture_start(&report), heap, findings->pdata[i]);
        else
            print_finding_places(capture_start(&report), findings->pdata[i]);
        add_passage(page, &report);
    }
    if (shown < findings->len)
        page_paragraph(page, "heapward verify lists the other findings.");
}

static void write_crash(struct page *page, const struct heap_model *heap)
{
    if (heap->target->signal.number == 0)
        return;
    g_autofree char *fate = fate_sentence(heap), *cause = cause_sentence(heap);
    g_autofree char *both = g_strjoin(" ", fate, cause, NULL);
    page_notice(page, TONE_BAD, both);
    struct capture details;
    print_fate_details(capture_start(&details), heap, FATE_EVERYTHING | FATE_BEFORE_FINDINGS);
    add_passage(page, &details);
}

/* Beside a crash, a clean heap is no good news. */
static void write_all_clear(struct page *page, const struct heap_model *heap, const char *text)
{
    if (heap->target->signal.number != 0)
        page_paragraph(page, "%s", text);
    else
        page_notice(page, TONE_GOOD, text);
}

static void write_verdict(struct page *page, const struct overview *overview, bool with_contents)
{
    const struct heap_model *heap = overview->heap;
    const struct leaks *leaks = overview->leaks;
    uint64_t findings = heap->findings->len + heap->findings_omitted;
    page_section(page, "Verdict");
    write_crash(page, heap);
    g_autofree char *misuse =
        g_strdup_printf("The heap was misused: %s finding%s.", human_count(findings).text, plural(findings));
    if (findings > 0)
        page_notice(page, TONE_BAD, misuse);
    else if (heap->complete)
        write_all_clear(page, heap, "No damage was found in the heap.");
    else
        page_notice(page, TONE_WARNING, "No damage was found, but part of the heap could not be read.");
    g_autofree char *lost = leaks_verdict(leaks);
    if (leaks->sure && leaks->groups->len == 0)
        write_all_clear(page, heap, lost);
    else
        page_notice(page, TONE_WARNING, lost);
    g_autofree char *waste = heap_waste_sentence(heap);
    if (waste)
        page_notice(page, TONE_WARNING, waste);
    g_autoptr(GPtrArray) caveats = heap_caveats(heap);
    for (size_t i = 0; i < MIN(caveats->len, MOST_CAVEATS); i++)
        page_paragraph(page, "%s", (const char *)caveats->pdata[i]);
    write_findings(page, heap, with_contents);
}

static void write_arenas(struct page *page, const struct heap_model *heap)
{
    static const struct page_column columns[] = {
        {"Arena", COLUMN_TEXT},  {"Threads", COLUMN_NUMBER},  {"Blocks", COLUMN_NUMBER},
        {"Live", COLUMN_NUMBER}, {"Overhead", COLUMN_NUMBER}, {"Cached", COLUMN_NUMBER},
        {"Free", COLUMN_NUMBER}, {"Released", COLUMN_NUMBER},
    };
    page_table(page, columns, G_N_ELEMENTS(columns));
    for (size_t i = 0; i < MIN(heap->arenas->len, MOST_ARENAS); i++) {
        const struct heap_arena *arena = &g_array_index(heap->arenas, struct heap_arena, i);
        g_autofree char *name =
            g_strconcat(heap_is_pool(heap, arena->id) ? POOL_NAME : arena_label(heap, arena->id).text,
                        arena->corrupt ? " (corrupt)" : "", NULL);
        page_cell_text(page, name, NULL);
        page_cell_count(page, arena->threads);
        page_cell_count(page, arena->accounts.live_blocks);
        page_cell_bytes(page, arena->accounts.live);
        page_cell_bytes(page, arena->accounts.overhead);
        page_cell_bytes(page, arena->accounts.cached);
        page_cell_bytes(page, arena->accounts.free);
        page_cell_bytes(page, arena->accounts.released);
    }
    page_table_end(page);
}

static void write_mappings(struct page *page, const struct overview *overview)
{
    static const struct page_column columns[] = {
        {"Mapping", COLUMN_TEXT}, {"Address", COLUMN_TEXT},    {"Pointed into by", COLUMN_TEXT},
        {"Size", COLUMN_NUMBER},  {"Resident", COLUMN_NUMBER}, {"Share", COLUMN_NUMBER},
    };
    const struct mappings *mappings = overview->mappings;
    const struct page_share shares[] = {
        {"heap", mappings->resident[AREA_HEAP]},
        {"other anonymous memory", mappings->resident[AREA_ANONYMOUS]},
        {"stacks", mappings->resident[AREA_STACK]},
        {mappings->has_file_pages ? "files" : "files' changed pages", mappings->resident[AREA_FILE]},
    };
    page_section(page, "Mappings");
    page_figure(page, "resident, about", human_size(mappings->total).text);
    page_shares(page, shares, G_N_ELEMENTS(shares));
    g_autoptr(GPtrArray) areas = mappings_by_size(mappings);
    page_table(page, columns, G_N_ELEMENTS(columns));
    for (size_t i = 0; i < MIN(areas->len, OVERVIEW_ROWS); i++) {
        const struct area *area = areas->pdata[i];
        const struct area_users *users = g_hash_table_lookup(overview->area_users, area);
        g_autofree char *address = g_strdup_printf("0x%" PRIx64, area->start);
        g_autofree char *user = users && users->count > 0 ? area_user_phrase(&users->list[0]) : g_strdup("");
        page_cell_text(page, area->name, NULL);
        page_cell_text(page, address, NULL);
        page_cell_text(page, user, NULL);
        page_cell_bytes(page, area->end - area->start);
        page_cell_bytes(page, area->resident);
        page_cell_share(page, area->resident, mappings->total);
    }
    page_table_end(page);
    if (areas->len > OVERVIEW_ROWS)
        page_paragraph(page, "heapward dump --all lists the other %s.",
                       human_count(areas->len - OVERVIEW_ROWS).text);
}

static void write_memory(struct page *page, const struct heap_model *heap)
{
    const struct heap_accounts *accounts = &heap->accounts;
    page_section(page, "Heap");
    page_figure(page, "held by the heap", human_size(heap_held(accounts)).text);
    page_figure(page, "live", human_size(accounts->live).text);
    page_figure(page, "live blocks", human_count(accounts->live_blocks).text);
    page_figure(page, "allocator", heap->allocator->name);
    const struct page_share shares[] = {
        {"live", accounts->live},
        {"rounding and metadata", accounts->overhead},
        {"freed, and cached", accounts->cached},
        {"free, but held", accounts->free},
        {"missing or damaged", accounts->unknown},
    };
    page_shares(page, shares, G_N_ELEMENTS(shares));
    write_arenas(page, heap);
}

static void write_maps(struct page *page, const struct heap_model *heap)
{
    g_autoptr(GPtrArray) regions = heap_map_regions(heap);
    page_section(page, "Map");
    for (size_t i = 0; i < MIN(regions->len, MOST_MAPS); i++) {
        const struct heap_region *region = regions->pdata[i];
        struct heap_map map;
        heap_map_draw(heap, region, &map);
        g_autofree char *owner = region->arena == NO_ARENA ? g_strdup("A mapping")
                                 : heap_is_pool(heap, region->arena)
                                     ? g_strdup("The " POOL_NAME)
                                     : g_strdup_printf("Arena %u", region->arena);
        g_autofree char *label = g_strdup_printf("%s at 0x%" PRIx64 ": %s live in the first %s", owner,
                                                 region->start, human_size(region->accounts.live).text,
                                                 human_size(map.count * map.tile_size).text);
        page_map(page, label, &map);
    }
    if (regions->len > MOST_MAPS)
        page_paragraph(page, "%s smaller heaps are not shown.", human_count(regions->len - MOST_MAPS).text);
    if (heap->mapped.live_blocks > 0)
        page_paragraph(page, "Another %s is in %s block%s mapped alone.", human_size(heap->mapped.live).text,
                       human_count(heap->mapped.live_blocks).text, plural(heap->mapped.live_blocks));
}

static void write_amounts(struct page *page, uint64_t blocks, uint64_t bytes, uint64_t all_bytes)
{
    page_cell_count(page, blocks);
    page_cell_bytes(page, bytes);
    page_cell_share(page, bytes, all_bytes);
}

static void write_rows(struct page *page, const char *title, const struct rows *rows, bool with_holders)
{
    enum { HOLDER_COLUMNS = 2 };
    const struct page_column columns[] = {
        {"Held by", COLUMN_TEXT},  {"Type", COLUMN_TEXT},    {title, COLUMN_TEXT},
        {"Blocks", COLUMN_NUMBER}, {"Bytes", COLUMN_NUMBER}, {"Share", COLUMN_NUMBER},
    };
    size_t first = with_holders ? 0 : HOLDER_COLUMNS;
    page_table(page, columns + first, G_N_ELEMENTS(columns) - first);
    for (size_t i = 0; i < rows->list->len; i++) {
        const struct row *row = rows_at(rows, i);
        if (with_holders) {
            g_autofree char *holder = g_strconcat(row->holder, row->shared > 0 ? " (shared)" : NULL, NULL);
            page_cell_text(page, holder, NULL);
            page_cell_text(page, row->type, NULL);
        }
        page_cell_stack(page, row->key, &row->stack);
        write_amounts(page, (uint64_t)row->blocks, (uint64_t)row->bytes, (uint64_t)rows->bytes);
    }
    page_table_end(page);
    if (rows->omitted > 0)
        page_paragraph(page, "heapward top lists the other %s.", human_count(rows->omitted).text);
}

static void write_leaks(struct page *page, const struct leaks *leaks, bool with_contents)
{
    static const struct page_column columns[] = {
        {"Site or type", COLUMN_TEXT}, {"Kind", COLUMN_TEXT},    {"Sample", COLUMN_TEXT},
        {"Blocks", COLUMN_NUMBER},     {"Bytes", COLUMN_NUMBER}, {"Share", COLUMN_NUMBER},
    };
    page_section(page, leaks->sure ? "Leaks" : "Possible leaks");
    page_table(page, columns, G_N_ELEMENTS(columns));
    for (size_t i = 0; i < MIN(leaks->groups->len, OVERVIEW_ROWS); i++) {
        const struct leak *leak = leaks->groups->pdata[i];
        g_autofree char *contents = with_contents ? leak_contents(leak) : NULL;
        g_autofree char *sample = g_strdup_printf("0x%" PRIx64 " %s", leak->sample, contents ? contents : "");
        page_cell_stack(page, leak->key, leak->stack);
        page_cell_text(page, leak->direct ? "direct" : "indirect", NULL);
        page_cell_text(page, sample, NULL);
        write_amounts(page, leak->blocks, leak->bytes, leaks->direct.bytes + leaks->indirect.bytes);
    }
    page_table_end(page);
    if (leaks->groups->len > OVERVIEW_ROWS)
        page_paragraph(page, "heapward leaks lists the other %s.",
                       human_count(leaks->groups->len - OVERVIEW_ROWS).text);
}

void heap_page_write(struct page *page, const struct overview *overview, bool with_contents)
{
    if (overview->heap->allocator->is_unknown) {
        page_section(page, "Verdict");
        write_crash(page, overview->heap);
        page_notice(page, TONE_WARNING, overview->heap->gaps->pdata[0]);
        write_mappings(page, overview);
        return;
    }
    write_verdict(page, overview, with_contents);
    write_mappings(page, overview);
    write_memory(page, overview->heap);
    write_maps(page, overview->heap);
    if (overview->stacks) {
        page_section(page, "Sites");
        page_flame_graph(page, overview->stacks, MEASURE_BYTES);
        write_rows(page, "Site", overview->rows[BY_SITE], false);
    }
    page_section(page, "Retained");
    page_paragraph(
        page,
        "Under each root are the blocks that it holds, and under those, the blocks that only they hold.");
    page_flame_graph(page, overview->holders, MEASURE_BYTES);
    write_rows(page, "Block", overview->rows[BY_RETAINED], true);
    page_section(page, "Types");
    write_rows(page, "Type", overview->rows[BY_TYPE], false);
    page_section(page, "Sizes");
    write_rows(page, "Size in bytes", overview->rows[BY_SIZE], false);
    if (overview->rows[BY_CONTEXT]) {
        page_section(page, "Contexts");
        write_rows(page, "Context", overview->rows[BY_CONTEXT], false);
    }
    if (overview->leaks->groups->len > 0)
        write_leaks(page, overview->leaks, with_contents);
    if (!with_contents)
        page_paragraph(page, "This page shows no bytes of the heap; heapward html --contents adds samples.");
}
