#include "cli/output/heap/diff_report.h"

#include "cli/base/units.h"
#include "cli/output/heap/advice.h"
#include "cli/output/heap/rows_report.h"
#include "cli/output/json.h"
#include "cli/output/terminal.h"

#include <inttypes.h>

static void advise(FILE *out, const struct target_source *later, const struct rows *changes)
{
    const struct row *first = changes->list->len > 0 ? rows_at(changes, 0) : NULL;
    if (first && first->bytes > 0 && first->sample != 0)
        print_advice(out, later, "To see what keeps a block of the first row alive", "why", "0x%" PRIx64,
                     first->sample);
    else
        print_advice(out, later, "Live blocks did not grow. To see whether free or cached memory did", "dump",
                     "%s", "");
}

void print_diff(FILE *out, const struct target_source *later, bool of_traces,
                const struct comparison *comparison, size_t limit)
{
    const struct rows *first = comparison->changes[comparison->first];
    print_line(out, "%s went from %s to %s: %s, %s blocks.", comparison->subject,
               human_size(comparison->before.bytes).text, human_size(comparison->after.bytes).text,
               human_size_change(first->bytes).text, human_count_change(first->blocks).text);
    if (!comparison->complete)
        print_line(out, "An input is incomplete, so a difference may be only in what was read.");
    /* The first table is also the first in this order. */
    static const enum grouping order[] = {BY_SITE, BY_TYPE, BY_SIZE, BY_CONTEXT, BY_ROOT};
    for (size_t i = 0; i < G_N_ELEMENTS(order); i++) {
        const struct rows *changes = comparison->changes[order[i]];
        if (changes && changes->list->len > 0) {
            fputc('\n', out);
            print_changes(out, grouping_names[order[i]], changes, limit);
        }
    }
    if (of_traces)
        print_advice(out, later, "To see the whole of the later trace", "profile", "%s", "");
    else
        advise(out, later, first);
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
    return document;
}
