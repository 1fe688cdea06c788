/* Finds tcmalloc's records among a module's variables, without symbols. */
#include "cli/heaps/tcmalloc/state.h"

enum { MIN_CLASSES = 40, MIN_PAGE_SHIFT = 12, SPANS_TRIED = 8, CLASSES_COMPARED = 8, MAX_CACHES = 1 << 20 };

/* The sizes of classes 1 and 2, which share a word. */
#define FIRST_SIZES (UINT64_C(16) << 32 | 8)

/* The table is three arrays: the lengths of batches, the sizes, and the pages of a span. */
static bool read_classes(const struct target *target, uint64_t sizes, unsigned capacity,
                         struct size_classes *classes)
{
    uint64_t array = capacity * sizeof(uint32_t), pages = sizes + array + -(sizes + array) % sizeof(uint64_t);
    if (!target_read(target, sizes - array, classes->batch_lengths, array) ||
        !target_read(target, sizes, classes->sizes, array) ||
        !target_read(target, pages, classes->pages, capacity * sizeof(uint64_t)))
        return false;
    classes->capacity = capacity;
    for (unsigned i = 1; i < capacity; i++) {
        if (classes->sizes[i] <= classes->sizes[i - 1] || classes->sizes[i] % sizeof(uint64_t) != 0 ||
            classes->pages[i] == 0 || classes->pages[i] > LARGEST_CLASS >> MIN_PAGE_SHIFT ||
            classes->batch_lengths[i] == 0)
            return false;
        classes->count = i + 1;
        if (classes->sizes[i] == LARGEST_CLASS)
            return classes->sizes[0] == 0 && classes->count >= MIN_CLASSES;
    }
    return false;
}

static bool is_class_table(const struct target *target, uint64_t address, uint64_t word, void *classes)
{
    uint64_t sizes = address - sizeof(uint32_t);
    return word == FIRST_SIZES && (read_classes(target, sizes, MAX_CLASSES, classes) ||
                                   read_classes(target, sizes, MAX_CLASSES_BEFORE_2_8, classes));
}

bool tcmalloc_find_classes(struct tcmalloc *tcmalloc)
{
    const struct target *target = tcmalloc->target;
    for (size_t i = 0; i < target->module_count && !tcmalloc->module; i++)
        if (libc_search_data(target, &target->modules[i], is_class_table, &tcmalloc->classes))
            tcmalloc->module = &target->modules[i];
    return tcmalloc->module != NULL;
}

/* Class 0 never has a span, so the head of its first ring points to itself. */
static bool is_central_array(const struct target *target, uint64_t address, uint64_t word, void *context)
{
    struct tcmalloc *tcmalloc = context;
    if (word != address - offsetof(struct span_record, next))
        return false;
    uint64_t start = word - offsetof(struct central_record, full);
    const struct central_record *central =
        record_at(target, start, tcmalloc->classes.count * sizeof *central);
    for (unsigned i = 0; central && i < tcmalloc->classes.count; i++)
        if (central[i].size_class != i)
            return false;
    tcmalloc->central_address = start;
    tcmalloc->central = central;
    return central != NULL;
}

bool tcmalloc_find_central_lists(struct tcmalloc *tcmalloc)
{
    return libc_search_data(tcmalloc->target, tcmalloc->module, is_central_array, tcmalloc);
}

struct leaf_search {
    struct tcmalloc *tcmalloc;
    uint64_t span, address; /* a span's record, and its first page */
};

static bool is_pointer_to_leaf(const struct target *target, uint64_t variable, uint64_t leaf, void *context)
{
    const struct leaf_search *search = context;
    struct page_map *map = &search->tcmalloc->page_map;
    return leaf != 0 && word_at(target, page_map_entry_in(map, leaf, search->address)) == search->span &&
           record_at(target, leaf, page_map_leaf_size(map)) &&
           page_map_place_root(map, search->tcmalloc->module, variable, search->address);
}

/* The central lists lead to spans, and a leaf is what has such a span's record at the right place. */
bool tcmalloc_find_page_map(struct tcmalloc *tcmalloc)
{
    const struct size_classes *classes = &tcmalloc->classes;
    struct page_map *map = &tcmalloc->page_map;
    /* A span of the largest class is one block. */
    map->page_shift = g_bit_storage(LARGEST_CLASS / classes->pages[classes->count - 1]) - 1;
    map->entry_words = 1;
    map->leaf_bits = (g_bit_storage(ADDRESS_LIMIT) - map->page_shift) / 2;

    for (unsigned ring = 0, tried = 0; ring < 2 * classes->count && tried < SPANS_TRIED; ring++) {
        const struct central_record *central = &tcmalloc->central[ring / 2];
        uint64_t span = ring % 2 ? central->full.next : central->partial.next;
        const struct span_record *record = RECORD_AT(tcmalloc->target, struct span_record, span);
        if (!record || record->first_page == 0)
            continue;
        tried++;
        if (libc_search_data(tcmalloc->target, tcmalloc->module, is_pointer_to_leaf,
                             &(struct leaf_search){tcmalloc, span, record->first_page << map->page_shift}))
            return true;
    }
    return false;
}

struct cache_search {
    struct tcmalloc *tcmalloc;
    GHashTable *known;
};

static bool add_if_cache(const struct target *target, uint64_t variable G_GNUC_UNUSED, uint64_t address,
                         void *context)
{
    struct cache_search *search = context;
    struct tcmalloc *tcmalloc = search->tcmalloc;
    const struct thread_list *lists =
        address ? record_at(target, address, thread_cache_size(tcmalloc)) : NULL;
    for (unsigned i = 0; lists && i < CLASSES_COMPARED; i++)
        if ((uint32_t)lists[i].slot_size != tcmalloc->classes.sizes[i])
            return false;
    if (lists && tcmalloc->caches->len < MAX_CACHES &&
        g_hash_table_add(search->known, GSIZE_TO_POINTER(address)))
        g_array_append_val(tcmalloc->caches, address);
    return false;
}

/* The list of caches starts in a variable.  Where a cache keeps its links differs between releases, so all
 * the words that they might be are tried.  That also finds caches of threads that have ended: those are
 * empty. */
void tcmalloc_find_caches(struct tcmalloc *tcmalloc)
{
    g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
    struct cache_search search = {tcmalloc, known};
    libc_search_data(tcmalloc->target, tcmalloc->module, add_if_cache, &search);
    for (guint i = 0; i < tcmalloc->caches->len; i++) {
        uint64_t end = g_array_index(tcmalloc->caches, uint64_t, i) + thread_cache_size(tcmalloc);
        for (uint64_t at = end - WORDS_AFTER_LISTS * sizeof(uint64_t); at < end; at += sizeof(uint64_t))
            add_if_cache(tcmalloc->target, at, word_at(tcmalloc->target, at), &search);
    }
}
