/* Turns the spans in tcmalloc's page map into slabs. */
#include "cli/heaps/tcmalloc/state.h"

static void lose_span(struct tcmalloc *tcmalloc, uint64_t record, const char *problem)
{
    bool is_there = RECORD_AT(tcmalloc->target, struct span_record, record);
    activity_lose_record(&tcmalloc->activity, tcmalloc->heap, record, is_there, 0, "span", problem);
}

/* What the block would have had if it had not been sampled. */
static uint64_t sampled_size(const struct tcmalloc *tcmalloc, const struct span_record *record, uint64_t most)
{
    uint64_t requested = word_at(tcmalloc->target, record->free_list);
    for (unsigned i = 1; requested != 0 && i < tcmalloc->classes.count; i++)
        if (tcmalloc->classes.sizes[i] >= requested)
            return MIN(tcmalloc->classes.sizes[i], most);
    return most;
}

static void describe_use(struct tcmalloc *tcmalloc, const struct span_record *record, struct slab *slab)
{
    const struct size_classes *classes = &tcmalloc->classes;
    unsigned location = record->flags & SPAN_LOCATION_MASK;
    uint64_t size = slab->end - slab->start;
    slab->use = SLAB_UNREADABLE;
    if (location == SPAN_FREE || location == SPAN_RETURNED) {
        slab->use = location == SPAN_FREE ? SLAB_IDLE : SLAB_RELEASED;
    } else if (location == SPAN_IN_USE && record->size_class == 0) {
        slab->use = SLAB_LARGE;
        slab->slot_size = record->flags & SPAN_IS_SAMPLED ? sampled_size(tcmalloc, record, size) : size;
        slab->slot_count = 1;
    } else if (location != SPAN_IN_USE || record->size_class >= classes->count ||
               record->page_count != classes->pages[record->size_class]) {
        lose_span(tcmalloc, slab->record, "Its length is not that of a span of its class.");
    } else if (!record_at(tcmalloc->target, slab->start, size)) {
        heap_add_gap(tcmalloc->heap, "Some spans are not in the core, so their blocks are left out.");
    } else {
        slab->use = SLAB_SMALL;
        slab->slot_size = classes->sizes[record->size_class];
        slab->slot_count = (uint32_t)(size / slab->slot_size);
    }
}

struct span_walk {
    struct tcmalloc *tcmalloc;
    bool lost; /* since the last good span; the stale entries of one bad span are reported once */
};

/* Entries inside a span may be stale, but the walk jumps over those: spans cover every page of the heap. */
static uint64_t read_span(void *context, uint64_t address, const uint64_t *entry)
{
    struct span_walk *walk = context;
    struct tcmalloc *tcmalloc = walk->tcmalloc;
    unsigned shift = tcmalloc->page_map.page_shift;
    const struct span_record *record = RECORD_AT(tcmalloc->target, struct span_record, *entry);
    if (!record || record->first_page != address >> shift || record->page_count == 0 ||
        record->page_count > (ADDRESS_LIMIT - address) >> shift) {
        if (!walk->lost)
            lose_span(tcmalloc, *entry, "It does not describe the pages that the page map lists it for.");
        walk->lost = true;
        return 0;
    }
    walk->lost = false;
    struct slab slab = {address, address + (record->page_count << shift), *entry, address,
                        .size_class = record->size_class};
    describe_use(tcmalloc, record, &slab);
    slabs_add(&tcmalloc->slabs, &slab);
    return slab.end;
}

void tcmalloc_read_spans(struct tcmalloc *tcmalloc)
{
    enum page_map_state state = page_map_walk(tcmalloc->target, &tcmalloc->page_map, read_span,
                                              &(struct span_walk){.tcmalloc = tcmalloc}, tcmalloc->leaves);
    report_page_map(tcmalloc->heap, &tcmalloc->page_map, state, "page map");
    slabs_make_places(&tcmalloc->slabs);
}
