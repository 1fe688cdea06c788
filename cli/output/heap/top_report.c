#include "cli/output/heap/top_report.h"

#include "cli/base/units.h"
#include "cli/output/heap/advice.h"
#include "cli/output/heap/rows_report.h"
#include "cli/output/json.h"
#include "cli/output/terminal.h"

#include <inttypes.h>

void print_top(FILE *out, const struct target_source *source, const struct heap_model *heap, enum grouping by,
               const struct rows *rows)
{
    print_line(out, "%s in %s live block%s%s.", human_size((uint64_t)rows->bytes).text,
               human_count((uint64_t)rows->blocks).text, plural((uint64_t)rows->blocks),
               groups_are_complete(heap, by) ? "" : ", as far as this incomplete heap shows");
    if (rows->list->len == 0) {
        print_advice(out, source, "To see what the allocator holds", "dump", "%s", "");
        return;
    }
    fputc('\n', out);
    print_rows(out, by == BY_RETAINED ? "retained by" : grouping_names[by], rows);
    print_advice(out, source,
                 by == BY_RETAINED ? "To see what keeps the first alive"
                                   : "To see what keeps a block of the first row alive",
                 "why", "0x%" PRIx64, rows_at(rows, 0)->sample);
}

json_t *json_top(const struct heap_model *heap, enum grouping by, const struct rows *rows)
{
    json_t *document = json_document(groups_are_complete(heap, by));
    json_object_set_new(document, "by", json_string(grouping_names[by]));
    json_object_set_new(document, "live", json_totals((uint64_t)rows->blocks, (uint64_t)rows->bytes));
    json_object_set_new(document, "rows", json_rows(rows));
    json_object_set_new(document, "rows_omitted", json_count(rows->omitted));
    return document;
}
