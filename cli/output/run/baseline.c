/* A baseline: the suppressions that were used, and a line for each finding that they did not cover. */
#include "cli/output/finding_text.h"
#include "cli/output/run/formats.h"
#include "cli/run/suppressions.h"

#include <string.h>

static void add_by_fingerprint(GPtrArray *entries, const struct resolved_finding *finding)
{
    g_autofree char *title = finding_title(finding);
    g_ptr_array_add(entries,
                    g_strdup_printf("# %s\n%s:" FINGERPRINT_PREFIX "%s", title,
                                    resolved_finding_kind(finding), resolved_finding_fingerprint(finding)));
}

static int compare_entries(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

void print_run_suppressions(FILE *out, const struct run_result *result)
{
    fprintf(out, SUPPRESSIONS_HEADING "%d\n", SUPPRESSIONS_VERSION);
    g_autoptr(GHashTable) fingerprints = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < result->suppressions->len; i++) {
        const struct suppression *entry = &g_array_index(result->suppressions, struct suppression, i);
        if (entry->used && entry->fingerprint)
            g_hash_table_add(fingerprints, (void *)entry->fingerprint);
        else if (entry->used)
            fprintf(out, "%s:%s\n", entry->rule.kind, entry->rule.pattern);
    }

    /* Sorted, so that a new baseline differs from the old one only where the findings do. */
    g_autoptr(GPtrArray) entries = g_ptr_array_new_with_free_func(g_free);
    for (unsigned i = 0; i < result->findings->len; i++)
        add_by_fingerprint(entries, result->findings->pdata[i]);
    for (unsigned i = 0; i < result->suppressed->len; i++)
        if (g_hash_table_remove(fingerprints, resolved_finding_fingerprint(result->suppressed->pdata[i])))
            add_by_fingerprint(entries, result->suppressed->pdata[i]);
    g_ptr_array_sort(entries, compare_entries);
    for (unsigned i = 0; i < entries->len; i++)
        fprintf(out, "\n%s\n", (const char *)entries->pdata[i]);
}
