/* Where the walk cannot go on: works out which block is to blame, and finds the next sound chunk. */
#include <inttypes.h>

#include "cli/heaps/glibc/walk.h"

/* Where to go on from if no sound chunk is found. */
static uint64_t chunks_end(const struct run *run)
{
    return run->top ? run->top : run->end;
}

/* The header at `victim` is wrong.  `before` is the block that ends there, already booked; its state is
 * BLOCK_NONE if there is none.  Returns where sound chunks start again. */
static uint64_t pass_damage(struct walk *walk, struct block_record before, uint64_t victim,
                            uint64_t resume_at)
{
    const struct run *run = walk->run;
    const struct chunk_header header = *header_at(walk, victim);
    bool is_top = victim == run->top;
    struct suspicion suspicion = {
        .record = {.kind = FINDING_OVERFLOW,
                   .flags = FINDING_RUNS_ON,
                   .address = victim + offsetof(struct chunk_header, size),
                   .length = sizeof header.size,
                   .block = before},
        .arena = run->arena,
        .breaks_walk = true,
        .hides = {victim, is_top ? victim + 1 : resume_at},
    };
    if (!is_top && resume_at - victim >= CHUNK_MINIMUM && resume_at < run->end) {
        const struct chunk_header *after = header_at(walk, resume_at);
        bool was_free = after && !(after->size & PREVIOUS_IN_USE);
        if (was_free)
            walk_book_free(walk, victim, resume_at - victim);
        else
            walk_book_used(walk, victim, resume_at - victim);
        suspicion.record.neighbour =
            glibc_block_record(run->arena, victim, resume_at - victim,
                               !was_free && marks_get(&walk->glibc->marks, victim) == MARK_NONE);
    } else if (!is_top) {
        walk->region.accounts.unknown += resume_at - victim;
    }

    /* A write from below would have passed through a free chunk's record of its own size. */
    bool is_from_above = before.state == BLOCK_NONE ||
                         (before.state == BLOCK_FREE && header.previous_size == before.size + CHUNK_OVERHEAD);
    if (is_from_above) {
        suspicion.record.kind =
            suspicion.record.neighbour.state == BLOCK_NONE ? FINDING_CORRUPT_METADATA : FINDING_UNDERFLOW;
        suspicion.record.block = suspicion.record.neighbour;
        suspicion.record.neighbour = before;
        g_strlcpy(suspicion.record.function, "chunk header", sizeof suspicion.record.function);
    } else if (before.state == BLOCK_FREE) {
        suspicion.record.kind = FINDING_USE_AFTER_FREE;
    }
    glibc_suspect(walk->glibc, suspicion,
                  "The size field of %s was overwritten, and now holds 0x%" PRIx64 ".",
                  is_top          ? "the arena's top chunk"
                  : is_from_above ? "this chunk"
                                  : "the next chunk",
                  header.size);
    return is_top ? run->end : resume_at;
}

static uint64_t sound_chunk_after(const struct walk *walk, uint64_t chunk)
{
    uint64_t stop = chunks_end(walk->run);
    return chunk >= stop ? chunk
                         : glibc_find_sound_chunk(walk->glibc, walk->run, chunk + CHUNK_MINIMUM, stop);
}

/* A chunk is in a bin, but the copy of its size at its end is wrong. */
static void suspect_footer(struct walk *walk, uint64_t chunk, uint64_t size, uint64_t footer)
{
    struct suspicion suspicion = {
        .record = {.kind = FINDING_USE_AFTER_FREE,
                   .address = chunk + size,
                   .length = sizeof footer,
                   .block = glibc_block_record(walk->run->arena, chunk, size, false)},
        .arena = walk->run->arena,
    };
    glibc_suspect(
        walk->glibc, suspicion,
        "The block is free, in a bin, and the copy of its size at its end was overwritten with 0x%" PRIx64
        ".",
        footer);
}

uint64_t recover_from_mismatch(struct walk *walk, struct block_record before, struct chunk chunk,
                               struct chunk_header next)
{
    const struct run *run = walk->run;
    uint64_t size = chunk_size(chunk.field), next_address = chunk.address + size;
    bool next_is_sound = glibc_chunk_role(run, next_address, next.size) != ROLE_INVALID;
    if (next_is_sound && !(next.size & PREVIOUS_IN_USE) && glibc_is_linked(walk->glibc, chunk.address)) {
        suspect_footer(walk, chunk.address, size, next.previous_size);
        walk_book_free(walk, chunk.address, size);
        return next_address;
    }
    /* In use, but without its arena's flag. */
    if (next_is_sound && (next.size & PREVIOUS_IN_USE))
        return pass_damage(walk, before, chunk.address, next_address);
    /* If sound chunks start inside this one, it is its own size that has grown. */
    uint64_t inner = glibc_find_sound_chunk(walk->glibc, run, chunk.address + CHUNK_MINIMUM, next_address);
    if (inner < next_address && next_address != run->top)
        return pass_damage(walk, before, chunk.address, inner);

    bool is_live = walk_book_by_links(walk, chunk.address, size);
    return pass_damage(walk, glibc_block_record(run->arena, chunk.address, size, is_live), next_address,
                       sound_chunk_after(walk, next_address));
}

uint64_t recover_from_gap(struct walk *walk, uint64_t address)
{
    uint64_t resume_at = address == walk->run->top ? walk->run->end : sound_chunk_after(walk, address);
    walk->region.accounts.unknown += resume_at - address;
    heap_add_gap(walk->glibc->heap, "Part of the heap is not in the core.");
    return resume_at;
}

uint64_t recover_from_bad_header(struct walk *walk, uint64_t chunk)
{
    return pass_damage(walk, (struct block_record){0}, chunk, sound_chunk_after(walk, chunk));
}

/* The first chunk in fresh memory has nothing before it, which tells it from data that looks like chunks. */
static uint64_t find_fresh_start(struct walk *walk, uint64_t from)
{
    uint64_t stop = chunks_end(walk->run);
    for (uint64_t at = from; (at = glibc_find_sound_chunk(walk->glibc, walk->run, at, stop)) < stop;
         at += CHUNK_ALIGNMENT) {
        const struct chunk_header *header = header_at(walk, at);
        if (header && header->previous_size == 0 && header->size & PREVIOUS_IN_USE &&
            header->size >= CHUNK_MINIMUM)
            return at;
    }
    return stop;
}

/* In the middle of the main heap, a fence means that the program moved the break itself.  What lies between
 * it and the next chunk is the program's. */
uint64_t recover_from_fence(struct walk *walk, uint64_t fence)
{
    const struct run *run = walk->run;
    uint64_t end = align_up(fence, SMALLEST_PAGE);
    if (!run->arena->is_main || end >= chunks_end(run))
        return run->end;
    uint64_t resume_at = find_fresh_start(walk, end);
    walk_close_region(walk, end);
    walk_open_region(walk, resume_at);
    return resume_at;
}
