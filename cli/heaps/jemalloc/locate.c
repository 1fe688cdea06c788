/* Finds jemalloc's records without symbols: its mappings of metadata by their headers, and then, among a
 * module's variables, the table of classes, the radix tree and the arenas. */
#include "cli/heaps/jemalloc/state.h"

enum {
    BASE_RECORD_REACH = 512, /* how far into its mapping the list's own record may start */
    ARENA_REACH = 256 << 10, /* the most that an arena's record takes */
    MAX_ARENAS = 4096,
    MAX_MAPPINGS_OF_AN_ARENA = 256, /* each is larger than the one before */
    WORDS_SEARCHED = 16 << 20,      /* for the tree, in all that might be its nodes and leaves */
    ENTRIES_TRIED = 64,
    MAX_INSTANCES = 8,
};

/* The two fields that describe the unused rest are changed one after the other, so they need not add up. */
static bool is_base_header(const struct base_header *header, uint64_t address)
{
    return header && header->size != 0 && header->size % BASE_ALIGNMENT == 0 &&
           header->size < ADDRESS_LIMIT && header->older % BASE_ALIGNMENT == 0 && header->unused > address &&
           header->unused - address <= header->size && header->unused_size <= header->size;
}

/* Returns how far on the next mapping could start.  The header's extent belongs to no arena. */
static uint64_t try_base(struct jemalloc *jemalloc, uint64_t address)
{
    const struct base_header *header = RECORD_AT(jemalloc->target, struct base_header, address);
    if (!is_base_header(header, address) || header->bits % (EXTENT_ARENA_MASK + 1) != EXTENT_ARENA_MASK)
        return BASE_ALIGNMENT;
    struct base_mapping base = {address, address + header->size, header->unused, header->older,
                                .arena_id = NO_ARENA};
    g_array_append_val(jemalloc->bases, base);
    return header->size;
}

void jemalloc_find_bases(struct jemalloc *jemalloc)
{
    for (uint64_t at = 0, end; target_next_data(jemalloc->target, &at, &end, ADDRESS_LIMIT);) {
        at += -at % BASE_ALIGNMENT;
        while (at < end)
            at += try_base(jemalloc, at);
    }
}

static bool is_class(const struct class_record *class, uint64_t size_before)
{
    return class && class->slot_size > size_before && class->slot_size % sizeof(uint64_t) == 0 &&
           class->slot_size <= UINT32_MAX && class->slot_count > 0 && class->slot_count <= MAX_SLAB_SLOTS &&
           class->slab_size / class->slot_size == class->slot_count &&
           class->slab_size % JEMALLOC_PAGE == 0 && class->map_bits == class->slot_count;
}

/* The table starts with slots of 8 bytes, in a slab of one page. */
static bool is_class_table(const struct target *target, uint64_t address, uint64_t word, void *context)
{
    struct instance *instance = context;
    if (word != JEMALLOC_PAGE || word_at(target, address - sizeof word) != sizeof word)
        return false;
    uint64_t table = address - offsetof(struct class_record, slab_size), size = 0;
    unsigned count = 0;
    for (const struct class_record *class; count < MAX_SMALL_CLASSES; count++, size = class->slot_size) {
        class = RECORD_AT(target, struct class_record, table + count * sizeof *class);
        if (!is_class(class, size))
            break;
    }
    if (size < JEMALLOC_PAGE)
        return false;
    instance->classes = record_at(target, table, count * sizeof *instance->classes);
    instance->class_count = count;
    return instance->classes != NULL;
}

struct tree_search {
    const struct jemalloc *jemalloc;
    struct instance *instance;
    uint64_t words_left;
};

/* If `start` is that of a leaf, or of a node, returns an address that it is for; otherwise 0.  A leaf gives
 * itself away by an entry whose record names that very page, and a node by its pointer to such a leaf. */
static uint64_t address_under(struct tree_search *search, uint64_t start, bool is_node)
{
    const struct target *target = search->jemalloc->target;
    const struct page_map *tree = &search->instance->tree;
    const struct base_mapping *base = base_at(search->jemalloc, start);
    uint64_t limit = start + (is_node ? page_map_node_size(tree) : page_map_leaf_size(tree));
    if (!base || limit > base->used_end || start % RECORD_ALIGNMENT != 0)
        return 0;
    unsigned tries = ENTRIES_TRIED;
    for (uint64_t at = start, end; target_next_data(target, &at, &end, limit); at = end) {
        const uint64_t *words = record_at(target, at, end - at);
        for (size_t i = 0; words && i < (end - at) / sizeof *words; i++) {
            if (search->words_left == 0 || tries == 0)
                return 0;
            search->words_left--;
            uint64_t pointer = entry_record(words[i]);
            if (pointer == 0)
                continue;
            tries--;
            uint64_t address = is_node ? address_under(search, pointer, false)
                                       : word_at(target, pointer + offsetof(struct extent_record, address));
            uint64_t place =
                is_node ? page_map_pointer_in(tree, start, address) : page_map_entry_in(tree, start, address);
            if (address != 0 && place == at + i * sizeof *words && base_at(search->jemalloc, pointer))
                return address;
        }
    }
    return 0;
}

static bool is_in_root(const struct target *target G_GNUC_UNUSED, uint64_t variable, uint64_t word,
                       void *context)
{
    struct tree_search *search = context;
    struct instance *instance = search->instance;
    uint64_t address = word != 0 ? address_under(search, word, instance->tree.node_bits != 0) : 0;
    return address != 0 && page_map_place_root(&instance->tree, instance->module, variable, address);
}

static void find_tree(const struct jemalloc *jemalloc, struct instance *instance)
{
    static const struct page_map shapes[] = {
        {0, JEMALLOC_PAGE_SHIFT, NARROW_TREE_BITS, .entry_words = 1},
        {0, JEMALLOC_PAGE_SHIFT, WIDE_TREE_BITS, WIDE_TREE_BITS, .entry_words = 2},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(shapes) && instance->tree.root == 0; i++) {
        instance->tree = shapes[i];
        libc_search_data(jemalloc->target, instance->module, is_in_root,
                         &(struct tree_search){jemalloc, instance, WORDS_SEARCHED});
    }
}

static uint64_t count_page(void *count, uint64_t address G_GNUC_UNUSED, const uint64_t *entry)
{
    *(uint64_t *)count += entry_record(*entry) != 0;
    return 0;
}

static uint64_t pages_listed(const struct target *target, const struct instance *instance)
{
    uint64_t count = 0;
    if (instance->tree.root != 0)
        page_map_walk(target, &instance->tree, count_page, &count, NULL);
    return count;
}

void jemalloc_find_instance(struct jemalloc *jemalloc)
{
    const struct target *target = jemalloc->target;
    struct instance *best = &jemalloc->instance;
    for (size_t i = 0, found = 0; i < target->module_count && found < MAX_INSTANCES; i++) {
        struct instance instance = {.module = &target->modules[i]};
        if (!libc_search_data(target, instance.module, is_class_table, &instance))
            continue;
        found++;
        find_tree(jemalloc, &instance);
        if (best->tree.root != 0 && instance.tree.root != 0)
            heap_add_note(jemalloc->heap,
                          "The process has several copies of jemalloc; the busiest is shown.");
        if (!best->module || pages_listed(target, &instance) > pages_listed(target, best))
            *best = instance;
    }
}

struct arena_search {
    struct jemalloc *jemalloc;
    GArray *pointers; /* the variables that point into the oldest mapping of some arena */
};

static bool note_pointer(const struct target *target G_GNUC_UNUSED, uint64_t variable G_GNUC_UNUSED,
                         uint64_t word, void *context)
{
    struct arena_search *search = context;
    const struct base_mapping *base = word != 0 ? base_at(search->jemalloc, word) : NULL;
    if (base && base->older == 0 && word % RECORD_ALIGNMENT == 0)
        g_array_append_vals(search->pointers, &(struct range){word, word + 1}, 1);
    return false;
}

/* An arena's record points to its list's record, as nothing else in that mapping does, and the module has a
 * pointer to the arena.  So the arena starts at the last such pointer's target before that word. */
static void find_arena(const struct target *target, struct base_mapping *base, const GArray *pointers)
{
    uint64_t size = MIN(base->used_end - base->start, ARENA_REACH);
    const uint64_t *words = record_at(target, base->start, size);
    for (size_t i = BASE_RECORD_REACH / sizeof *words; words && i < size / sizeof *words; i++) {
        uint64_t offset = words[i] - base->start, field = base->start + i * sizeof *words;
        if (offset < sizeof(struct extent_record) || offset >= BASE_RECORD_REACH ||
            offset % RECORD_ALIGNMENT != 0)
            continue;
        size_t after = range_search(pointers, sizeof(struct range), field);
        uint64_t arena = after > 0 ? g_array_index(pointers, struct range, after - 1).start : 0;
        uint32_t id = (uint32_t)words[offset / sizeof *words];
        if (arena > words[i] && id < MAX_ARENAS) {
            base->arena = arena;
            base->arena_end = field;
            base->arena_id = (uint16_t)id;
        }
        return;
    }
}

void jemalloc_find_arenas(struct jemalloc *jemalloc)
{
    g_autoptr(GArray) pointers = g_array_new(FALSE, FALSE, sizeof(struct range));
    libc_search_data(jemalloc->target, jemalloc->instance.module, note_pointer,
                     &(struct arena_search){jemalloc, pointers});
    g_array_sort(pointers, compare_starts);

    struct base_mapping *bases = (struct base_mapping *)(void *)jemalloc->bases->data;
    for (guint i = 0; i < jemalloc->bases->len; i++)
        if (bases[i].older == 0)
            find_arena(jemalloc->target, &bases[i], pointers);
    for (guint i = 0; i < jemalloc->bases->len; i++) {
        const struct base_mapping *oldest = &bases[i];
        for (unsigned steps = 0; oldest && oldest->older != 0 && steps < MAX_MAPPINGS_OF_AN_ARENA; steps++)
            oldest = base_at(jemalloc, oldest->older);
        bases[i].arena_id = oldest ? oldest->arena_id : NO_ARENA;
    }
}
