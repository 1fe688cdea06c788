#include "cli/output/heap/verdict.h"

#include "cli/base/units.h"
#include "cli/output/heap/crash_report.h"
#include "cli/output/heap/heap_report.h"
#include "cli/output/json.h"
#include "cli/output/terminal.h"

enum { BRIEF_FINDINGS = 10 };

static void print_conclusion(FILE *out, const struct heap_model *heap, size_t shown)
{
    uint64_t found = heap->findings->len + heap->findings_omitted, live = heap->accounts.live_blocks;
    if (found > 0) {
        print_styled(out, STYLE_ERROR, "%s finding%s", human_count(found).text, plural(found));
        print_styled(out, STYLE_PLAIN, " in a %s heap of %s live block%s", heap->allocator->name,
                     human_count(live).text, plural(live));
        if (shown < found)
            print_styled(out, STYLE_PLAIN, "; the first %zu are shown%s", shown,
                         shown < heap->findings->len ? " (--all shows more)" : "");
        print_line(out, ".");
    } else if (heap->complete) {
        print_styled(out, heap->target->signal.number != 0 ? STYLE_PLAIN : STYLE_GOOD, "No damage found");
        print_line(out, " in a %s heap of %s live block%s.", heap->allocator->name, human_count(live).text,
                   plural(live));
    } else {
        print_styled(out, STYLE_WARNING, "No verdict");
        print_line(out,
                   ": the part of this %s heap that could be read, with %s live block%s, shows no damage.",
                   heap->allocator->name, human_count(live).text, plural(live));
    }
    if (found > 0 && !heap->allocator->records_stacks)
        print_line(
            out, "%s keeps no stacks. To see the code at fault, run the program under `heapward run --hunt`.",
            heap->allocator->name);
    else if (found == 0 && heap->complete && heap->allocator->blind_spot)
        print_line(out, "%s", heap->allocator->blind_spot);
}

void print_verdict(FILE *out, const struct heap_model *heap, bool everything)
{
    g_autoptr(GPtrArray) findings = heap_resolve_findings(heap);
    size_t shown = everything ? findings->len : MIN(findings->len, BRIEF_FINDINGS);
    if (heap->target->signal.number != 0) {
        print_fate(out, heap, FATE_SOURCE | FATE_BEFORE_FINDINGS | (everything ? FATE_EVERYTHING : 0));
        fputc('\n', out);
    }
    for (size_t i = 0; i < shown; i++) {
        print_heap_finding(out, heap, findings->pdata[i]);
        fputc('\n', out);
    }
    print_heap_caveats(out, heap);
    print_conclusion(out, heap, shown);
}

void print_verdict_json(FILE *out, const struct heap_model *heap)
{
    g_autoptr(GPtrArray) findings = heap_resolve_findings(heap);
    json_t *document = heap_json_document(heap);
    json_object_set_new(document, "crash", json_heap_crash(heap));
    json_object_set_new(document, "live", json_totals(heap->accounts.live_blocks, heap->accounts.live));
    json_object_set_new(document, "findings", json_findings(findings));
    json_object_set_new(document, "findings_omitted", json_count(heap->findings_omitted));
    json_print(out, document);
}
