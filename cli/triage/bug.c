#include "cli/triage/bug.h"

#include "cli/base/order.h"
#include "cli/model/shown_frames.h"

#include <string.h>

void occurrence_raise(struct occurrence *occurrence, uint64_t count, gint64 time)
{
    if (count <= occurrence->count)
        return;
    occurrence->count = count;
    occurrence->last_seen = MAX(occurrence->last_seen, time);
}

struct bug *bug_new(const char *fingerprint)
{
    struct bug *bug = g_new(struct bug, 1);
    *bug = (struct bug){
        .fingerprints = g_ptr_array_new(),
        .occurrences = g_ptr_array_new(),
        .inputs = g_ptr_array_new(),
        .processes = g_array_new(FALSE, FALSE, sizeof(struct bug_process)),
    };
    g_ptr_array_add(bug->fingerprints, (void *)fingerprint);
    return bug;
}

void bug_free(struct bug *bug)
{
    if (!bug)
        return;
    resolved_finding_free(bug->finding);
    g_free(bug->event);
    g_ptr_array_unref(bug->fingerprints);
    g_ptr_array_unref(bug->occurrences);
    g_ptr_array_unref(bug->inputs);
    g_array_unref(bug->processes);
    g_free(bug);
}

uint64_t finding_detail(const struct resolved_finding *finding)
{
    uint64_t detail = finding->facts.flags & FINDING_AT_ACCESS ? UINT32_MAX : 0;
    const struct call_stack *stack;
    for (unsigned i = 0; (stack = resolved_finding_identifying_stack(finding, i)); i++) {
        AUTO_CALL_STACK shown = shown_frames_of(stack); /* a JSON report has no others */
        for (size_t j = 0; j < shown.count; j++)
            detail += 1U + (shown.frames[j].function != NULL) + (shown.frames[j].module != NULL);
    }
    return detail;
}

static uint64_t saturating_sum(uint64_t a, uint64_t b)
{
    return a + MIN(b, UINT64_MAX - a);
}

static int compare_inputs(const void *left, const void *right)
{
    return COMPARE((*(const struct occurrence *const *)left)->input->index,
                   (*(const struct occurrence *const *)right)->input->index);
}

static int compare_names(const void *left, const void *right)
{
    const struct bug_process *a = left, *b = right;
    int order = g_strcmp0(a->host, b->host);
    order = order ? order : g_strcmp0(a->program, b->program);
    return order ? order : COMPARE(a->process, b->process);
}

static int compare_counts(const void *left, const void *right)
{
    return COMPARE(((const struct bug_process *)right)->count, ((const struct bug_process *)left)->count);
}

static void merge_processes(GArray *list)
{
    g_array_sort(list, compare_names);
    struct bug_process *processes = (void *)list->data;
    unsigned kept = 0;
    for (unsigned i = 0; i < list->len; i++) {
        if (kept > 0 && compare_names(&processes[kept - 1], &processes[i]) == 0)
            processes[kept - 1].count = saturating_sum(processes[kept - 1].count, processes[i].count);
        else
            processes[kept++] = processes[i];
    }
    g_array_set_size(list, kept);
    g_array_sort(list, compare_counts);
}

void bug_sum_up(struct bug *bug)
{
    uint64_t count = 0, leaked_bytes = 0;
    bug->first_seen = G_MAXINT64;
    g_ptr_array_sort(bug->occurrences, compare_inputs);
    for (unsigned i = 0; i < bug->occurrences->len; i++) {
        const struct occurrence *seen = bug->occurrences->pdata[i];
        if (bug->inputs->len == 0 || bug->inputs->pdata[bug->inputs->len - 1] != seen->input)
            g_ptr_array_add(bug->inputs, (void *)seen->input);
        if (seen->is_copy)
            continue;
        count = saturating_sum(count, seen->count);
        leaked_bytes = saturating_sum(leaked_bytes, seen->leaked_bytes);
        bug->first_seen = MIN(bug->first_seen, seen->first_seen);
        bug->last_seen = MAX(bug->last_seen, seen->last_seen);
        struct bug_process process = {seen->host, seen->program, seen->process, seen->count};
        g_array_append_val(bug->processes, process);
    }
    g_ptr_array_set_size(bug->occurrences, 0);
    merge_processes(bug->processes);
    bug->finding->identity.fingerprint = bug->fingerprints->pdata[0];
    bug->finding->facts.count = count;
    if (bug->finding->facts.kind == FINDING_LEAK)
        bug->finding->facts.leaked_bytes = leaked_bytes;
}

int bugs_compare(const void *left, const void *right)
{
    const struct bug *a = *(struct bug *const *)left, *b = *(struct bug *const *)right;
    int order = COMPARE(b->inputs->len, a->inputs->len);
    order =
        order ? order : (a->finding->facts.kind == FINDING_LEAK) - (b->finding->facts.kind == FINDING_LEAK);
    order = order ? order : COMPARE(b->finding->facts.count, a->finding->facts.count);
    order = order ? order : strcmp(a->fingerprints->pdata[0], b->fingerprints->pdata[0]);
    return order ? order : COMPARE(a->best_input->index, b->best_input->index);
}
