#include "cli/output/heap/diff_report.h"

#include "cli/base/units.h"
#include "cli/output/heap/advice.h"
#include "cli/output/heap/mappings_report.h"
#include "cli/output/heap/rows_report.h"
#include "cli/output/json.h"
#include "cli/output/terminal.h"

#include <inttypes.h>

/* A change beside the live blocks gets a line once it is this large. */
enum { NOTABLE_CHANGE = 256 << 10, OUTSIDE_ROWS = 5, OVERHEAD_RATIO = 8 };

enum part { PART_LIVE, PART_OUTSIDE, PART_UNUSED, PARTS };

struct change {
    enum part part;
    const char *subject;
    uint64_t before, after;
};

static int64_t growth(const struct change *change)
{
    return (int64_t)(change->after - change->before);
}

static int most_growth_first(const void *left, const void *right)
{
    return COMPARE(growth(right), growth(left));
}

/* A line for each part that changed.  Returns the one that grew most. */
static struct change print_headlines(FILE *out, const struct comparison *comparison)
{
    const struct memory_change *memory = &comparison->memory;
    const struct change parts[PARTS] = {
        {PART_LIVE, comparison->subject, comparison->before.bytes, comparison->after.bytes},
        {PART_OUTSIDE, comparison->lacks_blocks ? "Resident memory" : "Resident memory outside the heap",
         memory->outside_before, memory->outside_after},
        {PART_UNUSED, "The heap's free, cached and overhead bytes", memory->unused_before,
         memory->unused_after},
    };
    g_autoptr(GArray) shown = g_array_new(FALSE, FALSE, sizeof(struct change));
    for (const struct change *part = parts; part < parts + PARTS; part++) {
        bool is_notable = growth(part) >= NOTABLE_CHANGE || growth(part) <= -NOTABLE_CHANGE;
        if (comparison->lacks_blocks ? part->part == PART_OUTSIDE : part->part == PART_LIVE || is_notable)
            g_array_append_vals(shown, part, 1);
    }
    g_array_sort(shown, most_growth_first);
    for (guint i = 0; i < shown->len; i++) {
        const struct change *change = &g_array_index(shown, struct change, i);
        print_styled(out, STYLE_PLAIN, "%s went from %s to %s: %s", change->subject,
                     human_size(change->before).text, human_size(change->after).text,
                     human_size_change(growth(change)).text);
        if (change->part == PART_LIVE)
            print_styled(out, STYLE_PLAIN, ", %s blocks",
                         human_count_change(comparison->changes[comparison->first]->blocks).text);
        print_line(out, ".");
    }
    return g_array_index(shown, struct change, 0);
}

static void print_outside(FILE *out, const struct memory_change *memory, size_t limit)
{
    const struct rows *rows = memory->outside;
    fputc('\n', out);
    print_styled(out, STYLE_BOLD, "%11s  %s", "resident", "mapping");
    fputc('\n', out);
    for (size_t i = 0; i < rows->list->len && (limit == 0 || i < MIN(limit, OUTSIDE_ROWS)); i++)
        print_line(out, "%11s  %s", human_size_change(rows_at(rows, i)->bytes).text, rows_at(rows, i)->key);
    if (memory->users.count > 0)
        print_line(out, "What points into the new anonymous memory:");
    for (size_t i = 0; i < memory->users.count; i++) {
        g_autofree char *phrase = area_user_phrase(&memory->users.list[i]);
        print_line(out, "    %s", phrase);
    }
}

static void advise_on_outside(FILE *out, const struct target_source *later,
                              const struct memory_change *memory)
{
    const struct area_user *user = memory->users.list;
    if (memory->users.count == 0 || memory->outside->list->len == 0 ||
        !g_str_equal(rows_at(memory->outside, 0)->key, ANONYMOUS_AREA))
        print_advice(out, later, "To see each mapping", "dump", "--all");
    else if (user->kind == USER_BLOCKS)
        print_advice(out, later, "To see what owns the block that points there most", "why", "0x%" PRIx64,
                     user->sample);
    else
        print_advice(out, later, "To see the first of those pointers", "explain", "0x%" PRIx64, user->sample);
}

static void advise_on_heap(FILE *out, const struct target_source *later, const struct rows *changes,
                           bool is_unused_growth)
{
    const struct row *first = changes->list->len > 0 ? rows_at(changes, 0) : NULL;
    if (is_unused_growth)
        print_advice(out, later, "To see why the allocator holds that memory", "dump", "%s", "");
    else if (first && first->bytes > 0 && first->sample != 0)
        print_advice(out, later, "To see what keeps a block of the first row alive", "why", "0x%" PRIx64,
                     first->sample);
    else
        print_advice(out, later, "Live blocks did not grow. To see where the memory is", "dump", "%s", "");
}

void print_diff(FILE *out, const struct target_source *later, bool of_traces,
                const struct comparison *comparison, size_t limit)
{
    const struct memory_change *memory = &comparison->memory;
    struct change most = print_headlines(out, comparison);
    enum part leader =
        comparison->is_narrowed || (growth(&most) <= 0 && !comparison->lacks_blocks) ? PART_LIVE : most.part;
    /* A small block's overhead can exceed its size.  Such growth is still the live blocks'. */
    if (leader == PART_UNUSED &&
        (int64_t)(comparison->after.bytes - comparison->before.bytes) >= growth(&most) / OVERHEAD_RATIO)
        leader = PART_LIVE;
    if (!comparison->complete && !comparison->lacks_blocks)
        print_line(out, "An input is incomplete, so a difference may be only in what was read.");
    if (leader == PART_OUTSIDE)
        print_outside(out, memory, limit);
    /* The first table is also the first in this order. */
    static const enum grouping order[] = {BY_SITE, BY_TYPE, BY_SIZE, BY_CONTEXT, BY_ROOT};
    for (size_t i = 0; i < G_N_ELEMENTS(order); i++) {
        const struct rows *changes = comparison->changes[order[i]];
        if (changes && changes->list->len > 0 && !comparison->lacks_blocks) {
            fputc('\n', out);
            print_changes(out, grouping_names[order[i]], changes, limit);
        }
    }
    if (leader != PART_OUTSIDE && !comparison->is_narrowed &&
        memory->outside_after >= memory->outside_before + NOTABLE_CHANGE)
        print_outside(out, memory, limit);
    if (of_traces)
        print_advice(out, later, "To see the whole of the later trace", "profile", "%s", "");
    else if (leader == PART_OUTSIDE)
        advise_on_outside(out, later, memory);
    else
        advise_on_heap(out, later, comparison->changes[comparison->first], leader == PART_UNUSED);
}

static void add_memory(json_t *document, const struct memory_change *memory)
{
    json_t *rows = json_array();
    for (size_t i = 0; i < memory->outside->list->len; i++) {
        const struct row *row = rows_at(memory->outside, i);
        json_array_append_new(
            rows, json_pack("{so sI}", "key", json_text(row->key), "bytes", (json_int_t)row->bytes));
    }
    json_object_set_new(document, "outside_heap",
                        json_pack("{sI so so}", "bytes", (json_int_t)memory->outside->bytes, "rows", rows,
                                  "referrers", json_area_users(&memory->users)));
    json_object_set_new(
        document, "unused_heap",
        json_pack("{sI}", "bytes", (json_int_t)(memory->unused_after - memory->unused_before)));
}

json_t *json_diff(const struct comparison *comparison)
{
    const struct rows *first = comparison->changes[comparison->first];
    json_t *document = json_document(comparison->complete);
    json_object_set_new(document, "by", json_string(grouping_names[comparison->first]));
    json_object_set_new(document, "before", json_totals(comparison->before.blocks, comparison->before.bytes));
    json_object_set_new(document, "after", json_totals(comparison->after.blocks, comparison->after.bytes));
    json_object_set_new(document, "rows", json_rows(first));
    json_object_set_new(document, "rows_omitted", json_count(first->omitted));
    for (enum grouping by = 0; by < GROUPINGS; by++) {
        if (comparison->changes[by] && by != comparison->first) {
            g_autofree char *key = g_strconcat("by_", grouping_names[by], NULL);
            json_object_set_new(document, key, json_rows(comparison->changes[by]));
        }
    }
    if (comparison->memory.outside)
        add_memory(document, &comparison->memory);
    return document;
}
