#include "cli/base/child.h"
#include "cli/output/json.h"
#include "cli/output/triage/bug_text.h"
#include "cli/output/triage/triage_report.h"

static json_t *json_time(gint64 time)
{
    g_autofree char *text = time_for_scripts(time);
    return json_text(text);
}

static json_t *json_processes(const GArray *processes)
{
    json_t *list = json_array();
    for (unsigned i = 0; i < processes->len; i++) {
        const struct bug_process *process = &g_array_index(processes, struct bug_process, i);
        json_array_append_new(list, json_pack("{so so so so}", "host", json_text(process->host), "program",
                                              json_text(process->program), "pid",
                                              process->process ? json_count(process->process) : json_null(),
                                              "count", json_count(process->count)));
    }
    return list;
}

static json_t *json_bug(const struct bug *bug)
{
    json_t *group = json_finding(bug->finding), *inputs = json_array();
    for (unsigned i = 0; i < bug->inputs->len; i++)
        json_array_append_new(inputs, json_text(((const struct input *)bug->inputs->pdata[i])->path));
    if (bug->finding->reaction == REACTION_SIGNAL)
        json_object_set_new(group, "signal", json_text(signal_name(bug->finding->signal)));
    g_autofree char *message = bug_event_without_bytes(bug);
    if (message)
        json_object_set_new(group, "message", json_text(message));
    json_object_set_new(group, "fingerprints", json_texts(bug->fingerprints));
    json_object_set_new(group, "first_seen", json_time(bug->first_seen));
    json_object_set_new(group, "last_seen", json_time(bug->last_seen));
    json_object_set_new(group, "best_input", json_text(bug->best_input->path));
    json_object_set_new(group, "inputs", inputs);
    json_object_set_new(group, "processes", json_processes(bug->processes));
    return group;
}

void print_triage_json(FILE *out, const struct triage *triage)
{
    json_t *groups = json_array(), *unreadable = json_array(), *incomplete = json_array();
    for (unsigned i = 0; i < triage->bugs->len; i++)
        json_array_append_new(groups, json_bug(triage->bugs->pdata[i]));
    for (unsigned i = 0; i < triage->inputs->len; i++) {
        const struct input *input = triage->inputs->pdata[i];
        if (input->failure || input->gap)
            json_array_append_new(input->failure ? unreadable : incomplete,
                                  json_pack("{so so}", "input", json_text(input->path), "reason",
                                            json_text(input->failure ? input->failure : input->gap)));
    }
    json_t *document = json_document(triage->complete);
    json_object_set_new(document, "inputs_read", json_count(triage->inputs_read));
    json_object_set_new(document, "unreadable", unreadable);
    json_object_set_new(document, "incomplete", incomplete);
    json_object_set_new(document, "groups", groups);
    json_print(out, document);
}
