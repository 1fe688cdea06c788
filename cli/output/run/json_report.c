#include "cli/base/child.h"
#include "cli/output/json.h"
#include "cli/output/run/formats.h"
#include "cli/run/endings.h"
#include "cli/run/suppressions.h"
#include "cli/run/unchecked.h"

static json_t *json_unchecked(const GArray *unchecked)
{
    json_t *list = json_array();
    for (unsigned i = 0; i < unchecked->len; i++) {
        const struct unchecked *entry = &g_array_index(unchecked, struct unchecked, i);
        json_array_append_new(list,
                              json_pack("{so so ss so}", "program", json_text(entry->program), "command",
                                        json_text(entry->command), "reason", unchecked_name(entry->reason),
                                        "count", json_count(entry->count)));
    }
    return list;
}

static json_t *json_skipped_checks(const GArray *skipped)
{
    json_t *list = json_array();
    for (unsigned i = 0; i < skipped->len; i++) {
        const struct skipped_check *entry = &g_array_index(skipped, struct skipped_check, i);
        json_array_append_new(
            list, json_pack("{ss so so so so}", "check", entry->check == CHECK_OF_LEAKS ? "leaks" : "heap",
                            "program", json_text(entry->program), "command", json_text(entry->command),
                            "reason", json_text(entry->reason), "count", json_count(entry->count)));
    }
    return list;
}

static json_t *json_crashes(const GPtrArray *crashes)
{
    json_t *list = json_array();
    for (unsigned i = 0; i < crashes->len; i++) {
        const struct resolved_finding *crash = crashes->pdata[i];
        json_array_append_new(list,
                              json_pack("{ss so so so}", "signal", signal_name(crash->signal), "command",
                                        json_text(crash->commands->pdata[0]), "stack",
                                        json_stack(&crash->stack), "count", json_count(crash->facts.count)));
    }
    return list;
}

static void add_unused(json_t *document, const struct suppressions *suppressions)
{
    enum { MOST_LISTED = 10000 };
    unsigned total;
    g_autoptr(GArray) unused = suppressions_unused(suppressions, MOST_LISTED, &total);
    json_t *list = json_array();
    for (unsigned i = 0; i < unused->len; i++) {
        const struct unused_suppression *entry = &g_array_index(unused, struct unused_suppression, i);
        json_array_append_new(list, json_pack("{so so ss so}", "file", json_text(entry->file), "line",
                                              json_count(entry->line), "kind", entry->kind, "pattern",
                                              json_text(entry->pattern)));
    }
    json_object_set_new(document, "unused_suppressions", list);
    json_object_set_new(document, "unused_suppression_count", json_count(total));
}

void print_run_json(FILE *out, const struct run_result *result)
{
    json_t *document = json_document(result->complete);
    json_object_set_new(document, "command", json_text(result->command));
    json_object_set_new(document, "exit_status",
                        result->exit_status < 0 ? json_null() : json_integer(result->exit_status));
    json_object_set_new(document, "processes", json_count(result->processes));
    json_object_set_new(document, "findings", json_findings(result->findings));
    json_object_set_new(document, "suppressed", json_findings(result->suppressed));
    add_unused(document, result->suppressions);
    json_object_set_new(document, "unchecked", json_unchecked(result->unchecked));
    json_object_set_new(document, "skipped_checks", json_skipped_checks(result->skipped_checks));
    json_object_set_new(document, "crashes", json_crashes(result->crashes));
    json_object_set_new(document, "system_leaks", json_count(result->system_leaks));
    json_object_set_new(document, "failed_allocations", json_count(result->failed_stacks));
    json_object_set_new(document, "notices", json_texts(result->notices));
    json_print(out, document);
}
