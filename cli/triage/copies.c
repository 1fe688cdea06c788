#include "cli/triage/copies.h"

#include "cli/base/order.h"

/* A process may have several bugs at one address, but not many. */
enum { MOST_AT_ONE_ADDRESS = 16 };

/* Process IDs recur, above all in containers, but hardly ever together with a randomised address. */
static int compare_events(const struct occurrence *a, const struct occurrence *b)
{
    int order = COMPARE(a->process, b->process);
    order = order ? order : COMPARE(a->address, b->address);
    return order ? order : COMPARE(a->bug->finding->facts.kind, b->bug->finding->facts.kind);
}

/* Puts a copy after its original. */
static int compare_occurrences(const void *left, const void *right)
{
    const struct occurrence *a = *(struct occurrence *const *)left, *b = *(struct occurrence *const *)right;
    int order = compare_events(a, b);
    order = order ? order : COMPARE(a->source == SOURCE_SUMMARY, b->source == SOURCE_SUMMARY);
    order = order ? order : COMPARE(a->first_seen, b->first_seen);
    order = order ? order : COMPARE(a->source, b->source);
    return order ? order : COMPARE(a->input->index, b->input->index);
}

static bool is_copy_of(const struct occurrence *later, const struct occurrence *earlier)
{
    if (earlier->is_copy || (later->host && earlier->host && later->host != earlier->host))
        return false;
    if (later->source == SOURCE_REPEAT)
        return true;
    if (later->bug != earlier->bug || later->input == earlier->input)
        return false;
    return later->source == SOURCE_SUMMARY ||
           (later->is_dated && earlier->is_dated && later->first_seen == earlier->first_seen);
}

static void absorb(struct occurrence *original, struct occurrence *copy)
{
    occurrence_raise(original, copy->count, copy->last_seen);
    copy->bug = original->bug;
    copy->host = copy->host ? copy->host : original->host;
    copy->is_copy = true;
}

static guint hash_process(const void *key)
{
    const struct occurrence *occurrence = key;
    return g_direct_hash(occurrence->input) ^ occurrence->process;
}

static gboolean same_process(const void *left, const void *right)
{
    const struct occurrence *a = left, *b = right;
    return a->input == b->input && a->process == b->process;
}

/* A core names no host.  If a log has one of its findings, the others are from that log's host too. */
static void share_hosts(const GPtrArray *occurrences)
{
    g_autoptr(GHashTable) placed = g_hash_table_new(hash_process, same_process);
    for (unsigned i = 0; i < occurrences->len; i++) {
        struct occurrence *occurrence = occurrences->pdata[i];
        if (occurrence->is_copy && occurrence->host)
            g_hash_table_add(placed, occurrence);
    }
    for (unsigned i = 0; i < occurrences->len; i++) {
        struct occurrence *occurrence = occurrences->pdata[i];
        const struct occurrence *sibling = occurrence->host ? NULL : g_hash_table_lookup(placed, occurrence);
        if (sibling)
            occurrence->host = sibling->host;
    }
}

void mark_copies(GPtrArray *occurrences)
{
    g_ptr_array_sort(occurrences, compare_occurrences);
    for (unsigned i = 0; i < occurrences->len; i++) {
        struct occurrence *later = occurrences->pdata[i];
        if (later->process == 0 || later->address == 0)
            continue;
        for (unsigned back = 1; back <= MIN(i, MOST_AT_ONE_ADDRESS) && !later->is_copy; back++) {
            struct occurrence *earlier = occurrences->pdata[i - back];
            if (compare_events(later, earlier) == 0 && is_copy_of(later, earlier))
                absorb(earlier, later);
        }
    }
    share_hosts(occurrences);
}
