/* Recognises a tcache by its size and contents. */
#include <string.h>

#include "cli/heaps/glibc/state.h"

static const struct tcache_shape shapes[] = {
    {TCACHE_SMALL_BINS, sizeof(uint8_t), false},
    {TCACHE_SMALL_BINS, sizeof(uint16_t), false},
    {TCACHE_MOST_BINS, sizeof(uint16_t), true},
};

static uint64_t shape_bytes(const struct tcache_shape *shape)
{
    return shape->bins * (shape->count_size + sizeof(uint64_t));
}

const struct tcache_shape *glibc_tcache_shape(uint64_t size)
{
    /* A chunk is handed out whole if what would remain of it is too small to be one. */
    for (size_t i = 0; i < COUNT_OF(shapes); i++)
        if (size - align_up(shape_bytes(&shapes[i]) + CHUNK_OVERHEAD, CHUNK_ALIGNMENT) < CHUNK_MINIMUM)
            return &shapes[i];
    return NULL;
}

bool glibc_read_tcache(const struct glibc *glibc, const struct tcache_shape *shape, uint64_t address,
                       uint64_t *entries, unsigned *counts)
{
    const uint8_t *bytes = target_bytes(glibc->target, address, shape_bytes(shape));
    if (!bytes)
        return false;
    for (size_t bin = 0; bin < shape->bins; bin++) {
        uint16_t count = 0;
        memcpy(&count, bytes + bin * shape->count_size, shape->count_size);
        counts[bin] = count;
    }
    memcpy(entries, bytes + shape->bins * shape->count_size, shape->bins * sizeof *entries);
    return true;
}

uint64_t glibc_size_in_bin(const struct glibc *glibc, uint64_t chunk, unsigned bin)
{
    const struct run *run = is_aligned(chunk, CHUNK_ALIGNMENT) ? glibc_run_at(glibc, chunk) : NULL;
    const struct chunk_header *header =
        run && run->arena ? GLIBC_VIEW(glibc, struct chunk_header, chunk) : NULL;
    uint64_t size = header ? chunk_size(header->size) : 0;
    if (bin >= TCACHE_SMALL_BINS)
        return size >= CHUNK_LARGE && size <= run->end - chunk ? size : 0;
    return size == CHUNK_MINIMUM + bin * CHUNK_ALIGNMENT ? size : 0;
}

/* Every list must start with a chunk of its own size, and the counts must tell empty lists from the others,
 * in all bins but the one that its thread may have been changing. */
static bool proves_tcache(const struct glibc *glibc, const struct tcache_shape *shape, uint64_t address,
                          bool even_if_empty)
{
    uint64_t entries[TCACHE_MOST_BINS] = {0};
    unsigned counts[TCACHE_MOST_BINS] = {0};
    if (!glibc_read_tcache(glibc, shape, address, entries, counts))
        return false;
    unsigned when_empty = 0, lists = 0, disagreements = 0;
    for (unsigned bin = 0; shape->counts_room && bin < shape->bins; bin++)
        when_empty = MAX(when_empty, counts[bin]);
    for (unsigned bin = 0; bin < shape->bins; bin++) {
        disagreements += (entries[bin] == 0) != (counts[bin] == when_empty);
        if (disagreements > 1)
            return false;
        if (entries[bin] == 0 || target_is_missing(glibc->target, entries[bin] - 1, entries[bin]))
            continue;
        if (glibc_size_in_bin(glibc, entries[bin] - CHUNK_HEADER, bin) == 0)
            return false;
        lists += counts[bin] != when_empty;
    }
    return lists > 0 || (even_if_empty && disagreements == 0 && shape->counts_room == (when_empty > 0));
}

bool glibc_adopt_tcache(struct glibc *glibc, uint64_t chunk, uint64_t size, bool even_if_empty)
{
    const struct tcache_shape *shape = glibc_tcache_shape(size);
    struct owner owner = {.tcache = chunk + CHUNK_HEADER};
    if (!shape || (glibc->traits.tcache && shape != glibc->traits.tcache) ||
        !proves_tcache(glibc, shape, owner.tcache, even_if_empty) ||
        !g_hash_table_add(glibc->tcaches, GSIZE_TO_POINTER(owner.tcache)))
        return false;
    glibc->traits.tcache = shape;
    g_array_append_val(glibc->owners, owner);
    return true;
}
