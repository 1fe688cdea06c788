#include "cli/heaps/glibc/chunks.h"

#include <inttypes.h>

/* How many chunks in a row make it unlikely that they are a block's contents. */
enum { CHUNKS_TO_TRUST = 8 };

static bool is_fence(const struct run *run, uint64_t chunk, uint64_t size)
{
    /* A heap ends with a stub and an empty header.  The main arena puts two or three stubs before a page
     * boundary. */
    if (!run->arena->is_main)
        return (size == FENCE_SIZE || size == 2 * FENCE_SIZE) && chunk + size == run->end - CHUNK_HEADER;
    uint64_t left = -chunk % SMALLEST_PAGE;
    return size == FENCE_SIZE && (left == 2 * FENCE_SIZE || left == 3 * FENCE_SIZE);
}

enum role glibc_chunk_role(const struct run *run, uint64_t chunk, uint64_t field)
{
    uint64_t size = chunk_size(field);
    if (field & run_forbidden_bits(run))
        return ROLE_INVALID;
    bool fills_run = size == run->end - chunk && size >= CHUNK_MINIMUM && (field & PREVIOUS_IN_USE);
    if (chunk == run->top || (fills_run && !run->arena->body))
        return fills_run ? ROLE_TOP : ROLE_INVALID;
    if (size >= CHUNK_MINIMUM && size <= excess_over(run_limit(run), chunk))
        return ROLE_CHUNK;
    return is_fence(run, chunk, size) ? ROLE_FENCE : ROLE_INVALID;
}

/* One of a free chunk's four links, by its offset in the chunk, and the link that should answer it. */
struct direction {
    unsigned out, back;
    const char *name;
};

static const struct direction directions[] = {
    {offsetof(struct free_chunk, links.forward), offsetof(struct free_chunk, links.back), "forward link"},
    {offsetof(struct free_chunk, links.back), offsetof(struct free_chunk, links.forward), "back link"},
    {offsetof(struct free_chunk, by_size.forward), offsetof(struct free_chunk, by_size.back),
     "link to a smaller chunk"},
    {offsetof(struct free_chunk, by_size.back), offsetof(struct free_chunk, by_size.forward),
     "link to a larger chunk"},
};

enum { BIN_DIRECTIONS = 2 };

/* 0 if it cannot be read. */
static uint64_t link_of(const struct glibc *glibc, uint64_t chunk, unsigned offset)
{
    const uint64_t *link = GLIBC_VIEW(glibc, uint64_t, chunk + offset);
    return link ? *link : 0;
}

static bool is_answered(const struct glibc *glibc, uint64_t chunk, const struct direction *direction)
{
    return link_of(glibc, link_of(glibc, chunk, direction->out), direction->back) == chunk;
}

static bool is_absent(const struct glibc *glibc, uint64_t chunk)
{
    return glibc_is_absent(glibc, chunk, sizeof(struct free_chunk));
}

bool glibc_is_linked(const struct glibc *glibc, uint64_t chunk)
{
    for (size_t i = 0; i < BIN_DIRECTIONS; i++)
        if (!is_answered(glibc, chunk, &directions[i]) &&
            !is_absent(glibc, link_of(glibc, chunk, directions[i].out)))
            return false;
    return true;
}

static bool is_bin(const struct glibc *glibc, const struct arena *arena, uint64_t address)
{
    uint64_t offset = address - (arena->address + glibc->traits.arena_head);
    return arena->body && offset < BINS * sizeof(struct links) && is_aligned(offset, sizeof(struct links));
}

static bool is_free_chunk(const struct glibc *glibc, const struct arena *arena, uint64_t chunk)
{
    const struct run *run = glibc_run_at(glibc, chunk);
    const struct chunk_header *header = GLIBC_VIEW(glibc, struct chunk_header, chunk);
    if (!run || run->arena != arena || !header || glibc_chunk_role(run, chunk, header->size) != ROLE_CHUNK)
        return false;
    const struct chunk_header *next =
        GLIBC_VIEW(glibc, struct chunk_header, chunk + chunk_size(header->size));
    return !next || (!(next->size & PREVIOUS_IN_USE) && next->previous_size == chunk_size(header->size));
}

/* A link that gets no answer is one of two that disagree.  It is the wrong one if it leads to no list, or
 * to a member that is at peace with another. */
static bool is_at_fault(const struct glibc *glibc, const struct arena *arena, uint64_t chunk,
                        const struct direction *direction)
{
    uint64_t other = link_of(glibc, chunk, direction->out);
    if (link_of(glibc, other, direction->back) == chunk || is_absent(glibc, chunk) || is_absent(glibc, other))
        return false;
    if (!is_bin(glibc, arena, other) && !is_free_chunk(glibc, arena, other))
        return true;
    return link_of(glibc, link_of(glibc, other, direction->back), direction->out) == other;
}

void glibc_check_links(struct glibc *glibc, const struct run *run, uint64_t chunk, uint64_t size)
{
    /* Only the first chunk of each size in a sorted bin has links by size. */
    bool is_sorted = size >= CHUNK_LARGE && (link_of(glibc, chunk, directions[BIN_DIRECTIONS].out) != 0 ||
                                             link_of(glibc, chunk, directions[BIN_DIRECTIONS].back) != 0);
    for (size_t i = 0; i < (is_sorted ? COUNT_OF(directions) : BIN_DIRECTIONS); i++) {
        const struct direction *direction = &directions[i];
        uint64_t link = link_of(glibc, chunk, direction->out);
        bool is_stray = i >= BIN_DIRECTIONS && link == 0 && !is_answered(glibc, chunk, &directions[i ^ 1]);
        if (is_stray || !is_at_fault(glibc, run->arena, chunk, direction))
            continue;
        struct suspicion suspicion = {
            .record = {.kind = FINDING_USE_AFTER_FREE,
                       .address = chunk + direction->out,
                       .length = sizeof link,
                       .block = glibc_block_record(run->arena, chunk, size, false)},
            .arena = run->arena,
            .involves = {chunk, link},
        };
        glibc_suspect(glibc, suspicion,
                      "The block is free, in a bin, and its %s was overwritten with 0x%" PRIx64 ".",
                      direction->name, link);
        return;
    }
}

void glibc_check_bins(struct glibc *glibc, struct arena *arena)
{
    for (size_t bin = 0; arena->body && bin < BINS; bin++) {
        uint64_t head = arena->address + glibc->traits.arena_head + bin * sizeof(struct links);
        for (size_t i = 0; i < BIN_DIRECTIONS; i++) {
            if (!is_at_fault(glibc, arena, head, &directions[i]))
                continue;
            struct suspicion suspicion = {
                .record = {.kind = FINDING_CORRUPT_METADATA,
                           .address = head + directions[i].out,
                           .length = sizeof(uint64_t),
                           .function = "bin"},
                .arena = arena,
                .involves = {link_of(glibc, head, directions[i].out)},
            };
            glibc_suspect(glibc, suspicion, "The %s of bin %zu leads to no free chunk of that bin.",
                          directions[i].name, bin + 1);
            break;
        }
    }
}

static bool starts_sound_chunks(const struct glibc *glibc, const struct run *run, uint64_t chunk,
                                uint64_t field)
{
    for (unsigned count = 0; count < CHUNKS_TO_TRUST; count++) {
        enum role role = glibc_chunk_role(run, chunk, field);
        if (role != ROLE_CHUNK)
            return role != ROLE_INVALID || chunk == run->top;
        const struct chunk_header *next = GLIBC_VIEW(glibc, struct chunk_header, chunk + chunk_size(field));
        if (!next)
            return count > 0;
        if (!headers_agree(run, field, next) ||
            (!(next->size & PREVIOUS_IN_USE) && !glibc_is_linked(glibc, chunk)))
            return false;
        chunk += chunk_size(field);
        field = next->size;
    }
    return true;
}

uint64_t glibc_find_sound_chunk(const struct glibc *glibc, const struct run *run, uint64_t from, uint64_t to)
{
    uint64_t end;
    for (uint64_t start = from; start < to && target_next_data(glibc->target, &start, &end, to);
         start = end) {
        uint64_t first = align_up(start, CHUNK_ALIGNMENT);
        const struct chunk_header *headers =
            first < end ? target_bytes(glibc->target, first, end - first) : NULL;
        for (size_t i = 0; headers && i < (end - first) / sizeof *headers; i++)
            if (headers[i].size != 0 &&
                starts_sound_chunks(glibc, run, first + i * sizeof *headers, headers[i].size))
                return first + i * sizeof *headers;
    }
    return to;
}
