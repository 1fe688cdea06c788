/* Looks at the start of each page that no heap claims, for what glibc keeps no list of: mapped chunks, and
 * the runs of a main arena that could not grow in place or whose record is lost. */
#include <inttypes.h>

#include "cli/heaps/glibc/chunks.h"

enum {
    HUGE_PAGE_FLAG = 1,     /* in a mapped chunk's offset */
    CONVINCING_CHUNKS = 64, /* this many in a row are a run, however it ends */
};

struct scan {
    struct glibc *glibc;
    GArray *found;           /* of struct run */
    struct arena *scattered; /* the main arena to look for runs of, or NULL */
    bool main_is_lost;
};

/* The end of the mapping, if the header at `offset` in it is that of a mapped chunk; or 0. */
static uint64_t mapping_end(const struct glibc *glibc, uint64_t start, uint64_t offset)
{
    const struct chunk_header *header = GLIBC_VIEW(glibc, struct chunk_header, start + offset);
    if (!header || (header->previous_size & ~(uint64_t)HUGE_PAGE_FLAG) != offset ||
        (header->size & (CHUNK_ALIGNMENT - 1) & ~(uint64_t)NON_MAIN_ARENA) != IS_MAPPED)
        return 0;
    uint64_t size = chunk_size(header->size), end;
    if (size < CHUNK_MINIMUM || __builtin_add_overflow(start + offset, size, &end) ||
        end > UINT64_MAX - SMALLEST_PAGE)
        return 0;
    /* Newer releases leave room for a header after the chunk. */
    return is_aligned(end, SMALLEST_PAGE) || is_aligned(end + CHUNK_HEADER, SMALLEST_PAGE)
               ? align_up(end, SMALLEST_PAGE)
               : 0;
}

/* memalign leaves the first header in place, and writes the true one just below an aligned address. */
static bool find_mapped_chunk(const struct glibc *glibc, uint64_t start, struct run *run)
{
    *run = (struct run){start, start, .end = mapping_end(glibc, start, 0)};
    if (run->end == 0)
        return false;
    for (uint64_t alignment = 2 * CHUNK_MINIMUM; alignment != 0 && alignment < run->end - start;
         alignment *= 2) {
        uint64_t offset = alignment - start % alignment - CHUNK_HEADER;
        uint64_t end = mapping_end(glibc, start, offset);
        if (end != 0) {
            *run = (struct run){start, start + offset, .end = end};
            break;
        }
    }
    return glibc_mapped_until(glibc, start, run->end) == run->end;
}

/* Follows chunks from `start` for as long as they are sound.  Returns how far that is, and whether they make
 * a run, which then reaches to `run->end`. */
static bool find_main_run(const struct scan *scan, uint64_t start, uint64_t limit, struct run *run)
{
    const struct glibc *glibc = scan->glibc;
    struct arena lost = {.is_main = true};
    struct run bounds = {start, align_up(start, CHUNK_ALIGNMENT), limit,
                         .arena = scan->scattered ? scan->scattered : &lost};
    uint64_t top = bounds.arena->body ? bounds.arena->body->top : 0;
    uint64_t chunk = bounds.first, count = 0;
    const struct chunk_header *header = GLIBC_VIEW(glibc, struct chunk_header, chunk);
    *run = (struct run){start, bounds.first, .end = start};
    if (!header || header->previous_size != 0 || !(header->size & PREVIOUS_IN_USE) ||
        limit - start < 2 * CHUNK_MINIMUM)
        return false;

    for (; header && chunk != top && glibc_chunk_role(&bounds, chunk, header->size) == ROLE_CHUNK; count++) {
        uint64_t field = header->size;
        chunk += chunk_size(field);
        header = GLIBC_VIEW(glibc, struct chunk_header, chunk);
        if (header && !headers_agree(&bounds, field, header))
            break;
    }
    enum role role = header ? glibc_chunk_role(&bounds, chunk, header->size) : ROLE_INVALID;
    if (header && chunk == top) {
        uint64_t size = chunk_size(header->size);
        run->top = top;
        run->end = size >= CHUNK_MINIMUM && size <= limit - top && is_aligned(top + size, SMALLEST_PAGE)
                       ? top + size
                       : limit;
    } else if (role == ROLE_FENCE) {
        run->end = MIN(align_up(chunk, SMALLEST_PAGE), limit);
    } else if ((role == ROLE_TOP && count > 0) || count >= CONVINCING_CHUNKS) {
        run->end = limit;
        run->top = top > chunk && top <= limit - CHUNK_MINIMUM && is_aligned(top, CHUNK_ALIGNMENT) ? top : 0;
    } else {
        run->end = chunk;
        return false;
    }
    return true;
}

/* Returns the address to go on from.  `limit` is the start of the next known run, or the segment's end. */
static uint64_t examine(struct scan *scan, uint64_t address, uint64_t limit)
{
    struct run run;
    if (find_mapped_chunk(scan->glibc, address, &run) && !glibc_run_at(scan->glibc, run.end - 1)) {
        g_array_append_val(scan->found, run);
        return run.end;
    }
    if (!scan->scattered && !scan->main_is_lost)
        return address + SMALLEST_PAGE;
    if (find_main_run(scan, address, limit, &run)) {
        if (!scan->scattered)
            scan->scattered = glibc_add_lost_main_arena(scan->glibc);
        run.arena = scan->scattered;
        g_array_append_val(scan->found, run);
    }
    return MAX(align_up(run.end, SMALLEST_PAGE), align_down(address, SMALLEST_PAGE) + SMALLEST_PAGE);
}

static uint64_t scan_range(struct scan *scan, uint64_t at, uint64_t limit)
{
    uint64_t base = scan->scattered ? scan->scattered->parameters.heap_base : 0;
    uint64_t end;
    for (uint64_t start = at; start < limit && target_next_data(scan->glibc->target, &start, &end, limit);
         start = MAX(at, end)) {
        /* Only the first run of a static program does not start on a page. */
        for (at = MAX(at, align_up(start, SMALLEST_PAGE)); at < end;)
            at = examine(scan, base - at < SMALLEST_PAGE && base < limit ? base : at, limit);
    }
    return at;
}

static void scan_unclaimed(struct scan *scan)
{
    const struct glibc *glibc = scan->glibc;
    uint64_t done = 0;
    guint next_run = 0;
    for (size_t i = 0; i < glibc->target->segment_count; i++) {
        const struct segment *segment = &glibc->target->segments[i];
        bool is_anonymous = !segment->file || g_str_has_prefix(segment->file, "/anon_hugepage");
        if (!(segment->permissions & PERMIT_WRITE) || !is_anonymous ||
            segment->end > UINT64_MAX - SMALLEST_PAGE || !is_aligned(segment->end, CHUNK_ALIGNMENT))
            continue;
        for (done = MAX(done, segment->start); done < segment->end;) {
            while (next_run < glibc->runs->len && run_number(glibc, next_run)->end <= done)
                next_run++;
            const struct run *run = next_run < glibc->runs->len ? run_number(glibc, next_run) : NULL;
            uint64_t limit = run ? MIN(align_down(run->start, CHUNK_ALIGNMENT), segment->end) : segment->end;
            if (run && limit <= done)
                done = run->end;
            else
                done = MAX(scan_range(scan, done, limit), limit);
        }
    }
}

/* When one mapped chunk is not to be found, its size is known.  If it would just fit after another, where
 * something other than a header now stands, then that one overflowed. */
static void blame_mapped_overflow(struct glibc *glibc, uint64_t lost_bytes)
{
    for (guint i = 0; i < glibc->runs->len; i++) {
        const struct run *run = run_number(glibc, i);
        const struct segment *segment = target_segment_at(glibc->target, run->end - 1);
        const struct chunk_header *header = GLIBC_VIEW(glibc, struct chunk_header, run->end);
        const uint64_t *last_word = GLIBC_VIEW(glibc, uint64_t, run->end - sizeof *last_word);
        uint64_t room = segment ? segment->end - run->end : 0;
        if (i + 1 < glibc->runs->len)
            room = MIN(room, run_number(glibc, i + 1)->start - run->end);
        if (run->arena || lost_bytes > room || !header || !last_word || header->previous_size == 0 ||
            *last_word == 0)
            continue;
        struct suspicion suspicion = {
            .record = {.kind = FINDING_OVERFLOW,
                       .flags = FINDING_RUNS_ON,
                       .address = run->end,
                       .length = sizeof *header,
                       .block =
                           glibc_block_record(NULL, run->first, run->end - run->first - CHUNK_OVERHEAD, true),
                       .neighbour = glibc_block_record(NULL, run->end, lost_bytes - CHUNK_OVERHEAD, true)},
        };
        glibc_suspect(glibc, suspicion, "The header of the mapped block that follows was overwritten.");
        return;
    }
}

static void compare_with_counters(struct glibc *glibc)
{
    uint64_t expected = 0, expected_bytes = 0, found = 0, found_bytes = 0;
    for (guint i = 0; i < glibc->arenas->len; i++) {
        const struct arena *arena = glibc->arenas->pdata[i];
        if (arena->is_main && !arena->parameters.found)
            return;
        expected += arena->parameters.mapped_blocks;
        expected_bytes += arena->parameters.mapped_bytes;
    }
    for (guint i = 0; i < glibc->runs->len; i++) {
        const struct run *run = run_number(glibc, i);
        found += !run->arena;
        found_bytes += run->arena ? 0 : run->end - run->start;
    }
    if (found == expected || glibc_any_thread_in_malloc(glibc))
        return;
    if (expected == found + 1 && excess_over(expected_bytes, found_bytes) >= SMALLEST_PAGE &&
        glibc->target->complete)
        blame_mapped_overflow(glibc, align_down(expected_bytes - found_bytes, SMALLEST_PAGE));
    heap_add_gap(glibc->heap,
                 "glibc counts %" PRIu64 " blocks with mappings of their own, but we find %" PRIu64
                 "; a header is damaged or is not in the core.",
                 expected, found);
}

void glibc_scan_pages(struct glibc *glibc)
{
    g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(struct run));
    struct scan scan = {.glibc = glibc, .found = found};
    bool has_main = false;
    for (guint i = 0; i < glibc->arenas->len; i++) {
        struct arena *arena = glibc->arenas->pdata[i];
        has_main |= arena->is_main;
        if (arena->is_main && (arena->head->flags & NONCONTIGUOUS) && glibc_system_memory(glibc, arena) > 0)
            scan.scattered = arena;
    }
    scan.main_is_lost = !has_main && (glibc->arenas->len > 0 || !glibc->target->complete);
    if (glibc->arenas->len == 0 && !scan.main_is_lost)
        return;

    scan_unclaimed(&scan);
    g_array_append_vals(glibc->runs, found->data, found->len);
    glibc_sort_runs(glibc);
    if (has_main)
        compare_with_counters(glibc);
    else if (glibc->arenas->len > 0)
        heap_add_gap(glibc->heap,
                     "The main arena's record is missing, so blocks in its fastbins count as live.");
}
