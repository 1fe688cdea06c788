/* Works out whether this glibc uses safe-linking, and what its tcache key is.  Both are decided by a majority
 * of the lists' first entries, so that one damaged entry cannot mislead. */
#include "cli/heaps/glibc/lists.h"
#include "cli/heaps/libc.h"

enum { ENTRIES_SAMPLED = 4, CLEAR_MAJORITY = 3 };

static const struct cache_entry *entry_of(const struct glibc *glibc, const struct list *list, uint64_t link)
{
    uint64_t chunk = chunk_of(list, link);
    return glibc_size_in_bin(glibc, chunk, list->bin)
               ? GLIBC_VIEW(glibc, struct cache_entry, chunk + CHUNK_HEADER)
               : NULL;
}

static void detect_safe_linking(struct glibc *glibc, const GArray *lists)
{
    struct traits *traits = &glibc->traits;
    int64_t lead = 0;
    for (guint i = 0; i < lists->len; i++) {
        const struct list *list = &g_array_index(lists, struct list, i);
        const struct cache_entry *entry = entry_of(glibc, list, list->first);
        if (!entry)
            continue;
        uint64_t revealed = reveal(chunk_of(list, list->first), entry->next);
        lead += revealed == 0 || entry_of(glibc, list, revealed);
        lead -= (entry->next == 0 && list->count <= 1) || entry_of(glibc, list, entry->next);
    }
    /* Each of these came later than safe-linking. */
    traits->safe_linking = lead > 0 || traits->key_kind == KEY_RANDOM ||
                           traits->heap_info == HEAP_INFO_LONG ||
                           (traits->tcache && traits->tcache->counts_room);
    if (lead < -1)
        traits->safe_linking = false;
}

struct sample {
    GArray *keys; /* those that are not 0 */
    unsigned entries;
    unsigned owned; /* keys that are the address of their tcache */
};

/* A few entries of every list, since a small process may have just one list. */
static void sample_keys(const struct glibc *glibc, const GArray *lists, struct sample *sample)
{
    for (guint i = 0; i < lists->len; i++) {
        const struct list *list = &g_array_index(lists, struct list, i);
        uint64_t link = list->first;
        const struct cache_entry *entry;
        for (unsigned n = 0; list->owner && n < ENTRIES_SAMPLED && (entry = entry_of(glibc, list, link));
             n++) {
            sample->entries++;
            sample->owned += entry->key == list->owner->tcache;
            if (entry->key != 0)
                g_array_append_val(sample->keys, entry->key);
            link =
                entry_of(glibc, list, entry->next) ? entry->next : reveal(chunk_of(list, link), entry->next);
        }
    }
}

/* Returns how many votes the key has, or 0 if none has more than half. */
static unsigned find_majority(const GArray *keys, uint64_t *leader)
{
    unsigned lead = 0, votes = 0;
    for (guint i = 0; i < keys->len; i++) {
        if (lead == 0)
            *leader = g_array_index(keys, uint64_t, i);
        lead = g_array_index(keys, uint64_t, i) == *leader ? lead + 1 : lead - 1;
    }
    for (guint i = 0; i < keys->len; i++)
        votes += g_array_index(keys, uint64_t, i) == *leader;
    return 2 * votes > keys->len ? votes : 0;
}

static bool equals(const struct target *target G_GNUC_UNUSED, uint64_t address G_GNUC_UNUSED, uint64_t word,
                   void *wanted)
{
    return word == *(const uint64_t *)wanted;
}

/* Too few entries to vote.  A random key is also in a variable of glibc's, and is not a small number. */
static void confirm_key(struct glibc *glibc, const GArray *keys)
{
    struct traits *traits = &glibc->traits;
    const struct target_module *module = glibc_module(glibc);
    if (!module || !module->file || !glibc->target->complete || keys->len >= CLEAR_MAJORITY)
        return;
    for (guint i = 0; i < keys->len; i++) {
        traits->key = g_array_index(keys, uint64_t, i);
        traits->key_kind = KEY_RANDOM;
        if (traits->key > UINT16_MAX && libc_search_data(glibc->target, module, equals, &traits->key))
            return;
    }
    /* Then it is the tcache's address, or else no entry holds it. */
    traits->key_kind = KEY_OWNER;
}

static void detect_key(struct glibc *glibc, const GArray *lists)
{
    struct traits *traits = &glibc->traits;
    g_autoptr(GArray) keys = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    struct sample sample = {.keys = keys};
    sample_keys(glibc, lists, &sample);
    traits->key_kind = sample.owned > 0 && 2 * sample.owned > keys->len ? KEY_OWNER : KEY_NONE;
    /* Where counts are one byte there may be no key, and what stands in its place is the program's. */
    if (traits->key_kind == KEY_OWNER || sample.entries == 0 || traits->tcache->count_size == 1)
        return;
    unsigned votes = find_majority(keys, &traits->key);
    if (votes > 0)
        traits->key_kind = KEY_RANDOM;
    if (votes < CLEAR_MAJORITY)
        confirm_key(glibc, keys);
}

void glibc_detect_encoding(struct glibc *glibc, const GArray *lists)
{
    detect_key(glibc, lists);
    detect_safe_linking(glibc, lists);
}
