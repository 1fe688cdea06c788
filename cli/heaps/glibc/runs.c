/* Finds the heaps that records describe: the main arena's, which ends with its top, and the other arenas',
 * which are aligned and open with a header.  Those are found by looking, not by following pointers, so
 * that a core which has lost an arena still gives up the arena's heaps. */

#include "cli/heaps/glibc/state.h"

void glibc_sort_runs(struct glibc *glibc)
{
    g_array_sort(glibc->runs, compare_starts);
    guint kept = 0;
    for (guint i = 0; i < glibc->runs->len; i++) {
        const struct run *run = run_number(glibc, i);
        if (kept > 0 && run->start < run_number(glibc, kept - 1)->end)
            heap_add_gap(glibc->heap, "Heaps overlap, so some are left out.");
        else
            *run_number(glibc, kept++) = *run;
    }
    g_array_set_size(glibc->runs, kept);
}

const struct run *glibc_run_at(const struct glibc *glibc, uint64_t address)
{
    if (glibc->runs->len == 0)
        return NULL;
    const struct run *run = run_number(glibc, 0);
    for (size_t left = glibc->runs->len; left > 1; left -= left / 2)
        run += run[left / 2].start <= address ? left / 2 : 0;
    return address >= run->start && address < run->end ? run : NULL;
}

bool glibc_is_absent(const struct glibc *glibc, uint64_t address, size_t size)
{
    if (address > UINT64_MAX - size)
        return false;
    return target_is_missing(glibc->target, address, address + size) ||
           (glibc_run_at(glibc, address) && glibc_run_at(glibc, address + size - 1) &&
            !target_bytes(glibc->target, address, size));
}

uint64_t glibc_mapped_until(const struct glibc *glibc, uint64_t address, uint64_t limit)
{
    /* A program may protect pages inside its blocks, so only the first mapping need be writable. */
    const struct segment *segment = target_segment_at(glibc->target, address);
    if (!segment || !(segment->permissions & PERMIT_WRITE))
        return address;
    const struct segment *last = target_segment_at(glibc->target, limit - 1);
    return last && limit > address ? limit : MIN(segment->end, limit);
}

static void add_run(struct glibc *glibc, struct run run)
{
    uint64_t top = run.arena->body ? run.arena->body->top : 0;
    if (run.first >= run.end || run.end - run.first < CHUNK_MINIMUM || !is_aligned(run.end, CHUNK_ALIGNMENT))
        return;
    if (top >= run.first && top <= run.end - CHUNK_MINIMUM && is_aligned(top, CHUNK_ALIGNMENT))
        run.top = top;
    g_array_append_val(glibc->runs, run);
}

static void add_heap(struct glibc *glibc, struct arena *arena, uint64_t start, uint64_t size,
                     uint64_t released)
{
    uint64_t first = start + arena->address % HEAP_ALIGNMENT;
    if (first == arena->address && !arena->body)
        first = start + size - CHUNK_MINIMUM; /* the core ends within the arena's record */
    else if (first == arena->address)
        first = align_up(first + glibc->traits.arena_head + sizeof(struct arena_body), CHUNK_ALIGNMENT);
    add_run(glibc, (struct run){start, first, start + size, .released = released, .arena = arena});
}

static bool is_heap_info(const struct glibc *glibc, uint64_t address, const struct heap_info *info)
{
    bool is_first = info->arena - address <= HEAP_INFO_LONG;
    return info->size != 0 && info->size <= info->accessible_size &&
           info->accessible_size <= UINT64_MAX - address &&
           is_aligned(info->size | info->accessible_size, SMALLEST_PAGE) &&
           is_aligned(info->previous, HEAP_ALIGNMENT) && is_first == (info->previous == 0) &&
           glibc_mapped_until(glibc, address, address + info->size) == address + info->size;
}

static void find_aligned_heaps(struct glibc *glibc, const struct segment *segment)
{
    uint64_t offset = -segment->start % HEAP_ALIGNMENT;
    while (offset < segment->present) {
        uint64_t address = segment->start + offset;
        const struct heap_info *info = GLIBC_VIEW(glibc, struct heap_info, address);
        struct arena *arena =
            info && is_heap_info(glibc, address, info) ? glibc_adopt_arena(glibc, info->arena) : NULL;
        if (arena && !arena->is_main) {
            add_heap(glibc, arena, address, info->size, info->accessible_size - info->size);
            if (info->size >= segment->present - offset)
                return;
            offset += align_down(info->size - 1, HEAP_ALIGNMENT);
        }
        offset += HEAP_ALIGNMENT;
    }
}

/* An arena's first heap, and the one with its top, are known to be there even if their headers are not. */
static void recover_heap(struct glibc *glibc, struct arena *arena, uint64_t inside)
{
    const struct segment *segment = target_segment_at(glibc->target, inside);
    if (glibc_run_at(glibc, inside) || !segment || target_is_missing(glibc->target, inside, inside + 1))
        return;
    uint64_t start = inside == arena->address ? align_down(inside, HEAP_ALIGNMENT) : segment->start;
    if (!is_aligned(start, HEAP_ALIGNMENT) || glibc_run_at(glibc, start) ||
        glibc_run_at(glibc, segment->end - 1))
        return;
    glibc_suspect_record(glibc, arena, start, "heap header", "It no longer describes its heap.");
    add_heap(glibc, arena, start, segment->end - start, 0);
    glibc_sort_runs(glibc);
}

/* Three facts give the extent: the base, the amount of system memory, and the top's size.  An overflow can
 * destroy the last, and a call in progress can put it out of step with the second. */
static void find_contiguous_heap(struct glibc *glibc, struct arena *arena)
{
    uint64_t top = arena->body->top, size = glibc_system_memory(glibc, arena);
    const struct segment *segment = target_segment_at(glibc->target, top);
    uint64_t start = arena->parameters.heap_base;
    if (start == 0 && segment) {
        const struct chunk_header *header = GLIBC_VIEW(glibc, struct chunk_header, top);
        uint64_t end = header ? top + chunk_size(header->size) : 0;
        if (end <= top || !is_aligned(end, SMALLEST_PAGE) || glibc_mapped_until(glibc, top, end) != end)
            end = segment->end;
        start = excess_over(end, size);
    }
    if (start == 0 || size > UINT64_MAX - SMALLEST_PAGE - start)
        return;
    uint64_t end = glibc_mapped_until(glibc, start, start + size);
    add_run(glibc, (struct run){start, align_up(start, CHUNK_ALIGNMENT), end, .arena = arena});
}

/* If even the first sbrk failed, the base is a mapping like any other, just below the libraries. */
static bool is_among_libraries(const struct target *target, uint64_t address)
{
    for (size_t i = 0; i < target->module_count; i++)
        if (target->modules[i].start - address < 64 * GIB)
            return true;
    return false;
}

/* An arena that could not grow in place has scattered runs, which scan.c finds.  But all that it has had from
 * sbrk is in the mapping at its base, where the program's own sbrk may have left gaps of any size. */
static void find_break_heap(struct glibc *glibc, struct arena *arena)
{
    uint64_t start = arena->parameters.heap_base, top = arena->body->top;
    const struct segment *segment = target_segment_at(glibc->target, start), *last = segment;
    if (!segment || !glibc->target->complete || is_among_libraries(glibc->target, start))
        return;
    /* madvise and mprotect split a mapping. */
    while (last + 1 < glibc->target->segments + glibc->target->segment_count && last[1].start == last->end &&
           !last[1].file)
        last++;
    uint64_t end = last->end;
    const struct chunk_header *header = GLIBC_VIEW(glibc, struct chunk_header, top);
    if (header && top >= start && top < end && chunk_size(header->size) <= end - top)
        end = top + chunk_size(header->size);
    add_run(glibc, (struct run){start, align_up(start, CHUNK_ALIGNMENT), end, .arena = arena});
}

void glibc_find_runs(struct glibc *glibc)
{
    for (size_t i = 0; i < glibc->target->segment_count; i++) {
        const struct segment *segment = &glibc->target->segments[i];
        if (segment->permissions & PERMIT_WRITE)
            find_aligned_heaps(glibc, segment);
    }
    for (guint i = 0; i < glibc->arenas->len; i++) {
        struct arena *arena = glibc->arenas->pdata[i];
        if (arena->is_main && glibc_system_memory(glibc, arena) > 0)
            (arena->head->flags & NONCONTIGUOUS ? find_break_heap : find_contiguous_heap)(glibc, arena);
    }
    glibc_sort_runs(glibc);

    enum { MAX_RECOVERED = 64 };
    guint found = glibc->runs->len;
    for (guint i = 0; i < glibc->arenas->len && glibc->runs->len < found + MAX_RECOVERED; i++) {
        struct arena *arena = glibc->arenas->pdata[i];
        if (!arena->is_main && arena->body) {
            recover_heap(glibc, arena, arena->address);
            recover_heap(glibc, arena, arena->body->top);
        }
    }
}
