#include "cli/output/trace/replay_report.h"

#include "cli/base/path.h"
#include "cli/base/units.h"
#include "cli/output/json.h"
#include "cli/output/terminal.h"

static char *ratio(double value, double base)
{
    return base > 0 ? g_strdup_printf("%.2f", value / base) : g_strdup("-");
}

void print_replay(FILE *out, const struct plan *plan, const GArray *results, unsigned runs)
{
    const struct replay_result *all = (const struct replay_result *)results->data;
    int width = (int)strlen("allocator");
    for (unsigned i = 0; i < results->len; i++)
        width = MAX(width, (int)strlen(path_last_part(all[i].allocator)));
    print_line(out, "%s call%s on %s thread%s, with %s live at the peak; the median of %u run%s",
               human_count(plan->calls).text, plural(plan->calls), human_count(plan->threads).text,
               plural(plan->threads), human_size(plan->peak_bytes).text, runs, plural(runs));
    print_styled(out, STYLE_BOLD, "%-*s %12s %6s %12s %10s %6s", width, "allocator", "time", "ratio",
                 "CPU time", "peak RSS", "ratio");
    fputc('\n', out);
    for (unsigned i = 0; i < results->len; i++) {
        const struct replay_result *result = &all[i];
        const char *name = path_last_part(result->allocator);
        g_autofree char *time_ratio = ratio(result->seconds, all->failure ? 0 : all->seconds);
        g_autofree char *memory_ratio =
            ratio((double)result->peak_rss, all->failure ? 0 : (double)all->peak_rss);
        if (result->failure)
            print_line(out, "%-*s  %s", width, name, result->failure);
        else
            print_line(out, "%-*s %9.1f ms %6s %9.1f ms %10s %6s", width, name, result->seconds * 1e3,
                       time_ratio, result->cpu_seconds * 1e3, human_size(result->peak_rss).text,
                       memory_ratio);
    }
}

static json_t *json_result(const struct replay_result *result)
{
    json_t *row = json_pack("{so so so}", "allocator", json_text(result->allocator), "library",
                            json_text(*result->library ? result->library : NULL), "failure",
                            json_text(result->failure));
    if (!result->failure) {
        json_object_set_new(row, "seconds", json_real(result->seconds));
        json_object_set_new(row, "cpu_seconds", json_real(result->cpu_seconds));
        json_object_set_new(row, "peak_rss", json_count(result->peak_rss));
    }
    return row;
}

json_t *json_replay(const struct trace *trace, const struct plan *plan, const GArray *results, unsigned runs)
{
    g_autoptr(GPtrArray) problems = trace_problems(trace);
    json_t *document = json_document(problems->len == 0), *rows = json_array();
    for (unsigned i = 0; i < results->len; i++)
        json_array_append_new(rows, json_result(&g_array_index(results, struct replay_result, i)));
    json_object_set_new(document, "problems", json_texts(problems));
    json_object_set_new(document, "calls", json_count(plan->calls));
    json_object_set_new(document, "threads", json_count(plan->threads));
    json_object_set_new(document, "peak_bytes", json_count(plan->peak_bytes));
    json_object_set_new(document, "runs", json_count(runs));
    json_object_set_new(document, "rows", rows);
    return document;
}
