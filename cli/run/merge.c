#include "cli/run/merge.h"

#include "cli/base/order.h"

#include <string.h>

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

/* A line, or failing that an offset. */
static uint64_t position_in(const struct call_stack *stack)
{
    const struct frame *frame = call_stack_own_frame(stack);
    return !frame ? 0 : frame->line ? frame->line : frame->offset;
}

/* Keys sort by fingerprint, and then by position. */
static char *key_of(const struct resolved_finding *finding)
{
    return g_strdup_printf(
        "%s %016" G_GINT64_MODIFIER "x %016" G_GINT64_MODIFIER "x %d", resolved_finding_fingerprint(finding),
        position_in(resolved_finding_main_stack(finding)), position_in(&finding->block.allocated_at),
        finding->facts.flags & FINDING_INDIRECT);
}

static void absorb(struct resolved_finding *entry, const struct resolved_finding *repeat)
{
    /* An error that happens anyway was not caused by a failed allocation. */
    if (repeat->failed_at.count && !entry->failed_at.count)
        return;
    entry->facts.count += repeat->facts.count;
    if (entry->facts.kind == FINDING_LEAK)
        entry->facts.length += repeat->facts.length;
    for (unsigned i = 0; i < repeat->commands->len && entry->commands->len < MOST_COMMANDS; i++)
        if (!g_ptr_array_find_with_equal_func(entry->commands, repeat->commands->pdata[i], g_str_equal, NULL))
            g_ptr_array_add(entry->commands, g_strdup(repeat->commands->pdata[i]));
}

void merger_add(struct merger *merger, struct resolved_finding *finding)
{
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

static const char *numbered_fingerprint(const char *shared, unsigned ordinal)
{
    g_autofree char *numbered = g_strdup_printf("%s %u", shared, ordinal);
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, numbered, -1);
    hash[FINGERPRINT_DIGITS] = '\0';
    return ordinal == 0 ? shared : g_intern_string(hash);
}

/* Two faults of one kind in one function are told apart by their order there, which survives the edits
 * that line numbers do not. */
static void assign_fingerprints(struct merger *merger)
{
    g_autoptr(GList) keys = g_list_sort(g_hash_table_get_keys(merger->by_key), (GCompareFunc)strcmp);
    const char *previous = NULL;
    unsigned ordinal = 0;
    for (const GList *key = keys; key; key = key->next) {
        struct resolved_finding *finding = g_hash_table_lookup(merger->by_key, key->data);
        const char *shared = resolved_finding_fingerprint(finding);
        ordinal = shared == previous ? ordinal + 1 : 0;
        previous = shared;
        finding->fingerprint = numbered_fingerprint(shared, ordinal);
    }
}

static int compare_urgency(const void *left, const void *right)
{
    const struct finding *a = &(*(struct resolved_finding *const *)left)->facts;
    const struct finding *b = &(*(struct resolved_finding *const *)right)->facts;
    if (a->kind != FINDING_LEAK || b->kind != FINDING_LEAK)
        return (a->kind == FINDING_LEAK) - (b->kind == FINDING_LEAK);
    int order = (a->flags & FINDING_INDIRECT) - (b->flags & FINDING_INDIRECT);
    return order ? order : COMPARE(b->length, a->length);
}

GPtrArray *merger_finish(struct merger *merger)
{
    assign_fingerprints(merger);
    g_ptr_array_sort(merger->findings, compare_urgency);
    return g_steal_pointer(&merger->findings);
}
