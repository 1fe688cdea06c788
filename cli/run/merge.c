#include "cli/run/merge.h"

#include "cli/base/order.h"
#include "cli/model/own_frames.h"

#include <inttypes.h>

enum { MOST_COMMANDS = 5 };

struct merger {
    GPtrArray *findings;
    GHashTable *by_key;
};

struct merger *merger_new(void)
{
    struct merger *merger = g_new(struct merger, 1);
    *merger =
        (struct merger){finding_list_new(), g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    return merger;
}

void merger_free(struct merger *merger)
{
    if (!merger)
        return;
    g_clear_pointer(&merger->findings, g_ptr_array_unref);
    g_hash_table_unref(merger->by_key);
    g_free(merger);
}

/* The fingerprint, and the lines (or failing those, the offsets) of the innermost own frames.  Two bad
 * accesses in one function may differ in nothing else. */
static char *key_of(const struct resolved_finding *finding)
{
    GString *key = g_string_new(finding->identity.fingerprint);
    const struct call_stack *stack;
    for (unsigned i = 0; (stack = resolved_finding_identifying_stack(finding, i)); i++) {
        const struct frame *frame = own_frames_of(stack).frames[0];
        if (frame && frame->module)
            g_string_append_printf(key, " %" PRIu64, frame->line ? frame->line : frame->offset);
    }
    return g_string_free(key, FALSE);
}

static void absorb(struct resolved_finding *entry, const struct resolved_finding *repeat)
{
    entry->baseline_line = MAX(entry->baseline_line, repeat->baseline_line);
    /* An error that happens anyway was not caused by a failed allocation. */
    if (repeat->failed_at.count && !entry->failed_at.count)
        return;
    entry->facts.count += repeat->facts.count;
    if (entry->facts.kind == FINDING_LEAK)
        entry->facts.leaked_bytes += repeat->facts.leaked_bytes;
    for (unsigned i = 0; i < repeat->commands->len && entry->commands->len < MOST_COMMANDS; i++)
        if (!g_ptr_array_find_with_equal_func(entry->commands, repeat->commands->pdata[i], g_str_equal, NULL))
            g_ptr_array_add(entry->commands, g_strdup(repeat->commands->pdata[i]));
}

void merger_add(struct merger *merger, struct resolved_finding *finding)
{
    finding->identity = resolved_finding_identity(finding);
    g_autofree char *key = key_of(finding);
    struct resolved_finding *entry = g_hash_table_lookup(merger->by_key, key);
    if (entry) {
        absorb(entry, finding);
        resolved_finding_free(finding);
    } else {
        g_hash_table_insert(merger->by_key, g_steal_pointer(&key), finding);
        g_ptr_array_add(merger->findings, finding);
    }
}

static int compare_urgency(const void *left, const void *right)
{
    const struct finding *a = &(*(struct resolved_finding *const *)left)->facts;
    const struct finding *b = &(*(struct resolved_finding *const *)right)->facts;
    if (a->kind != FINDING_LEAK || b->kind != FINDING_LEAK)
        return (a->kind == FINDING_LEAK) - (b->kind == FINDING_LEAK);
    int order = (a->flags & FINDING_INDIRECT) - (b->flags & FINDING_INDIRECT);
    return order ? order : COMPARE(b->leaked_bytes, a->leaked_bytes);
}

GPtrArray *merger_finish(struct merger *merger)
{
    g_ptr_array_sort(merger->findings, compare_urgency);
    return g_steal_pointer(&merger->findings);
}
