#include "cli/analysis/sites.h"

#include "cli/analysis/call_tree.h"
#include "cli/heaps/resolve.h"

struct site_entry {
    uint64_t smallest, largest;
    bool resolved;
    struct call_stack stack;
    const char *name; /* NULL until asked for */
};

struct sites {
    const struct heap_model *heap;
    struct wrappers *wrappers;
    GHashTable *entries; /* from a stack number to struct site_entry */
};

static void entry_free(void *data)
{
    struct site_entry *entry = data;
    call_stack_clear(&entry->stack);
    g_free(entry);
}

static struct site_entry *entry_for(struct sites *sites, uint32_t number)
{
    struct site_entry *entry = g_hash_table_lookup(sites->entries, GUINT_TO_POINTER(number));
    if (!entry) {
        entry = g_new0(struct site_entry, 1);
        entry->smallest = UINT64_MAX;
        g_hash_table_insert(sites->entries, GUINT_TO_POINTER(number), entry);
    }
    return entry;
}

static void observe(struct sites *sites)
{
    const struct blocks *blocks = &sites->heap->blocks;
    struct site_entry *entry = NULL;
    for (uint32_t block = 0; block < blocks->count; block++) {
        if (!entry || blocks->allocated_at[block] != blocks->allocated_at[block - 1])
            entry = entry_for(sites, blocks->allocated_at[block]);
        entry->smallest = MIN(entry->smallest, blocks_size(blocks, block));
        entry->largest = MAX(entry->largest, blocks_size(blocks, block));
    }

    GHashTableIter iterator;
    void *number, *value;
    for (g_hash_table_iter_init(&iterator, sites->entries);
         g_hash_table_iter_next(&iterator, &number, &value);) {
        AUTO_CALL_STACK innermost = {0};
        heap_resolve_calls(sites->heap, GPOINTER_TO_UINT(number), WRAPPER_CALLS_OBSERVED + 1, &innermost);
        entry = value;
        wrappers_observe(sites->wrappers, &innermost, entry->smallest, entry->largest);
    }
}

struct sites *sites_new(const struct heap_model *heap, struct wrappers *wrappers)
{
    struct sites *sites = g_new(struct sites, 1);
    *sites = (struct sites){heap, wrappers, g_hash_table_new_full(NULL, NULL, NULL, entry_free)};
    if (heap->blocks.allocated_at)
        observe(sites);
    return sites;
}

void sites_free(struct sites *sites)
{
    g_hash_table_unref(sites->entries);
    g_free(sites);
}

const struct call_stack *sites_stack(struct sites *sites, uint32_t number)
{
    struct site_entry *entry = entry_for(sites, number);
    if (!entry->resolved) {
        heap_resolve_stack(sites->heap, number, &entry->stack);
        entry->resolved = true;
    }
    return &entry->stack;
}

const char *sites_name(struct sites *sites, uint32_t number)
{
    struct site_entry *entry = entry_for(sites, number);
    if (!entry->name) {
        const struct frame *site = wrappers_site(sites->wrappers, sites_stack(sites, number));
        entry->name = site ? frame_name(site) : g_intern_static_string(UNKNOWN_SITE);
    }
    return entry->name;
}
