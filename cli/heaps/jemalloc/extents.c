/* Turns the extents in jemalloc's radix tree into slabs, and checks each record against itself. */
#include <inttypes.h>

#include "cli/heaps/jemalloc/state.h"

enum { EXTENTS_SAMPLED = 256, EXTENT_IN_HUGE_PAGE_5_3 = 1 << 14, HUGE_PAGE = 2 << 20 };

static const struct jemalloc_layout layouts[] = {
    {"5.3", .state_shift = 17, .state_bits = 3, .wide_class_shift = 5},
    {"5.2", .state_shift = 16, .state_bits = 2, .bins_have_counts = true},
};

/* A record, unpacked. */
struct extent {
    uint64_t start, size;
    unsigned state, size_class, free_count;
    bool is_slab;
};

static unsigned take_bits(uint64_t *bits, unsigned count)
{
    unsigned field = (unsigned)(*bits & ((1U << count) - 1));
    *bits >>= count;
    return field;
}

static struct extent unpack(const struct jemalloc_layout *layout, const struct extent_record *record)
{
    struct extent extent = {
        .start = record->address - record->address % JEMALLOC_PAGE,
        .size = record->size - record->size % JEMALLOC_PAGE,
        .is_slab = record->bits & EXTENT_IS_SLAB,
    };
    uint64_t bits = record->bits >> layout->state_shift;
    extent.state = take_bits(&bits, layout->state_bits);
    extent.size_class = take_bits(&bits, EXTENT_CLASS_BITS);
    extent.free_count = take_bits(&bits, EXTENT_FREE_BITS);
    return extent;
}

/* The size of a class, or 0 for the number that stands for none.  The last small class is the third of its
 * doubling, and the large ones go on from it. */
static uint64_t class_size(const struct instance *instance, unsigned size_class)
{
    if (size_class < instance->class_count)
        return instance->classes[size_class].slot_size;
    unsigned step = size_class - instance->class_count;
    unsigned shift =
        g_bit_storage(instance->classes[instance->class_count - 1].slot_size) + step / CLASSES_PER_DOUBLING;
    if (shift >= g_bit_storage(ADDRESS_LIMIT))
        return 0;
    return (UINT64_C(1) << shift) / CLASSES_PER_DOUBLING *
           (CLASSES_PER_DOUBLING + step % CLASSES_PER_DOUBLING);
}

static bool fits_class(const struct instance *instance, const struct extent *extent)
{
    return extent->size_class < instance->class_count &&
           instance->classes[extent->size_class].slab_size == extent->size;
}

static bool is_free_in(const struct extent_record *record, uint32_t slot)
{
    return record->free_map[slot / 64] >> slot % 64 & 1;
}

static unsigned count_free(const struct extent_record *record, uint32_t slot_count)
{
    unsigned count = 0;
    for (uint32_t word = 0; word * 64 < slot_count; word++)
        count += blocks_count_bits(record->free_map[word]);
    return count;
}

struct vote {
    const struct jemalloc *jemalloc;
    unsigned sampled, agreeing[G_N_ELEMENTS(layouts)];
};

/* The tree repeats the class of each extent, so the right layout is one that reads the same from both. */
static bool agrees(const struct instance *instance, const struct jemalloc_layout *layout,
                   const struct extent_record *record, const uint64_t *entry)
{
    struct extent extent = unpack(layout, record);
    uint64_t listed = instance->tree.entry_words == 1 ? entry[0] >> NARROW_CLASS_SHIFT
                                                      : (uint32_t)entry[1] >> layout->wide_class_shift;
    if (extent.state != EXTENT_ACTIVE)
        return class_size(instance, (uint8_t)listed) == 0;
    if (extent.size_class != listed || !extent.is_slab)
        return extent.size_class == listed;
    return fits_class(instance, &extent) &&
           extent.free_count == count_free(record, instance->classes[extent.size_class].slot_count);
}

static uint64_t sample_extent(void *context, uint64_t address, const uint64_t *entry)
{
    struct vote *vote = context;
    const struct extent_record *record =
        RECORD_AT(vote->jemalloc->target, struct extent_record, entry_record(*entry));
    if (!record || record->address / JEMALLOC_PAGE != address / JEMALLOC_PAGE)
        return 0;
    unsigned agreeing = 0;
    bool verdicts[G_N_ELEMENTS(layouts)];
    for (size_t i = 0; i < G_N_ELEMENTS(layouts); i++)
        agreeing += verdicts[i] = agrees(&vote->jemalloc->instance, &layouts[i], record, entry);
    if (agreeing == G_N_ELEMENTS(layouts))
        return 0;
    for (size_t i = 0; i < G_N_ELEMENTS(layouts); i++)
        vote->agreeing[i] += verdicts[i];
    return ++vote->sampled < EXTENTS_SAMPLED ? 0 : ADDRESS_LIMIT;
}

const struct jemalloc_layout *jemalloc_choose_layout(const struct jemalloc *jemalloc)
{
    struct vote vote = {.jemalloc = jemalloc};
    page_map_walk(jemalloc->target, &jemalloc->instance.tree, sample_extent, &vote, NULL);
    size_t best = 0;
    for (size_t i = 1; i < G_N_ELEMENTS(layouts); i++)
        best = vote.agreeing[i] > vote.agreeing[best] ? i : best;
    return 2 * vote.agreeing[best] >= vote.sampled ? &layouts[best] : NULL;
}

/* A record that is being split or merged disagrees with the tree for a moment. */
static void lose_extent(struct jemalloc *jemalloc, uint64_t record, const char *problem)
{
    bool is_there = RECORD_AT(jemalloc->target, struct extent_record, record);
    activity_lose_record(&jemalloc->activity, jemalloc->heap, record, is_there, NO_ARENA, "extent", problem);
}

static void describe_use(struct jemalloc *jemalloc, const struct extent *extent, struct slab *slab)
{
    const struct instance *instance = &jemalloc->instance;
    slab->slot_size = class_size(instance, extent->size_class);
    if (extent->state != EXTENT_ACTIVE || slab->slot_size == 0) {
        slab->use = extent->state == EXTENT_RETAINED ? SLAB_RELEASED : SLAB_IDLE;
    } else if (!extent->is_slab) {
        slab->use = SLAB_LARGE;
        slab->slot_count = 1;
    } else if (fits_class(instance, extent) && slab->first == slab->start) {
        slab->use = SLAB_SMALL;
        slab->slot_count = instance->classes[extent->size_class].slot_count;
    } else {
        slab->use = SLAB_UNREADABLE;
        lose_extent(jemalloc, slab->record, "Its size is not that of a slab of its class.");
    }
}

struct extent_walk {
    struct jemalloc *jemalloc;
    uint64_t last_lost; /* a record has many entries, but is reported once */
};

static uint64_t read_extent(void *context, uint64_t address, const uint64_t *entry)
{
    struct extent_walk *walk = context;
    struct jemalloc *jemalloc = walk->jemalloc;
    uint64_t place = entry_record(*entry);
    if (place == 0 || place == walk->last_lost)
        return 0;
    const struct extent_record *record = RECORD_AT(jemalloc->target, struct extent_record, place);
    struct extent extent = record ? unpack(jemalloc->layout, record) : (struct extent){0};
    if (extent.start != address || extent.size == 0 || extent.size > ADDRESS_LIMIT - address ||
        range_overlapping(jemalloc->bases, sizeof(struct base_mapping), address, address + extent.size)) {
        walk->last_lost = place;
        lose_extent(jemalloc, place, "It does not describe the pages that the radix tree lists it for.");
        return 0;
    }
    struct slab slab = {address,
                        address + extent.size,
                        place,
                        record->address,
                        .arena = record->bits & EXTENT_ARENA_MASK,
                        .size_class = (uint8_t)extent.size_class};
    describe_use(jemalloc, &extent, &slab);
    slabs_add(&jemalloc->slabs, &slab);

    /* With the option hpa, the tree leaves out the free pages of a huge page, whose stale data is no root. */
    if (!jemalloc->layout->bins_have_counts && record->bits & EXTENT_IN_HUGE_PAGE_5_3)
        heap_add_owned(jemalloc->heap, address - address % HUGE_PAGE, slab.end + -slab.end % HUGE_PAGE);
    return slab.end;
}

/* Unless the option cache_oblivious is off, a large block has a spare page, and starts anywhere in it.  From
 * 5.3.1 on it may be smaller than its class, and then that page tells its size. */
static void size_large_blocks(struct slabs *slabs)
{
    uint64_t spare = 0;
    for (guint i = 0; i < slabs->table->len; i++) {
        const struct slab *slab = &g_array_index(slabs->table, struct slab, i);
        if (slab->use == SLAB_LARGE &&
            (slab->first != slab->start || slab->end - slab->start == slab->slot_size + JEMALLOC_PAGE))
            spare = JEMALLOC_PAGE;
    }
    for (guint i = 0; i < slabs->table->len; i++) {
        struct slab *slab = &g_array_index(slabs->table, struct slab, i);
        if (slab->use == SLAB_LARGE)
            slab->slot_size = MIN(slab->slot_size, slab->end - slab->start - spare);
    }
}

static void mark_free_slots(struct jemalloc *jemalloc, const struct slab *slab)
{
    const struct extent_record *record = RECORD_AT(jemalloc->target, struct extent_record, slab->record);
    uint8_t *places = slab_places(&jemalloc->slabs, slab);
    unsigned counted = unpack(jemalloc->layout, record).free_count,
             marked = count_free(record, slab->slot_count);
    for (uint32_t slot = 0; marked > 0 && slot < slab->slot_count; slot++)
        places[slot] = is_free_in(record, slot) ? PLACE_FREE : PLACE_LIVE;
    if (counted == marked)
        return;
    if (activity_touches(&jemalloc->activity, slab->record, slab->record + sizeof *record)) {
        note_half_done(jemalloc->heap);
        /* A new slab's count is set before its map. */
        if (counted == slab->slot_count)
            memset(places, PLACE_FREE, slab->slot_count);
        return;
    }
    struct finding finding = {FINDING_CORRUPT_METADATA, .arena = slab->arena, .address = slab->start,
                              .structure = "slab"};
    report_damage(jemalloc->heap, finding,
                  "This slab of %" PRIu64 "-byte blocks counts %u free slots, but its map has %u.%s",
                  slab->slot_size, counted, marked,
                  counted > marked ? " Freeing one of its blocks twice does that." : "");
}

void jemalloc_read_extents(struct jemalloc *jemalloc)
{
    const struct page_map *tree = &jemalloc->instance.tree;
    enum page_map_state state =
        page_map_walk(jemalloc->target, tree, read_extent, &(struct extent_walk){.jemalloc = jemalloc}, NULL);
    report_page_map(jemalloc->heap, tree, state, "radix tree");

    size_large_blocks(&jemalloc->slabs);
    slabs_make_places(&jemalloc->slabs);
    for (guint i = 0; i < jemalloc->slabs.table->len; i++)
        if (slabs_get(&jemalloc->slabs, i)->use == SLAB_SMALL)
            mark_free_slots(jemalloc, slabs_get(&jemalloc->slabs, i));
}
