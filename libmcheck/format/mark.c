#include "libmcheck/format/mark.h"

#include "libmcheck/rt/base.h"

typedef uint64_t __attribute__((aligned(1), may_alias)) loose_word;

/* A pass raises a block's mark once, so `pending` cannot overflow. */
HOT_INLINE void claim(struct marker *marker, uint32_t block)
{
    uint8_t mark = marker->lost_mark == MARK_UNSEEN ? MARK_REACHABLE : marker->lost_mark;
    uint8_t settled = mark == MARK_INDIRECT ? MARK_DIRECT : MARK_FOLLOWER;
    if (marker->marks[block] < settled) {
        marker->marks[block] = mark;
        marker->pending[marker->pending_count++] = block;
    }
}

void mark_words(struct marker *marker, const void *bytes, size_t length)
{
    const loose_word *words = bytes;
    uint64_t lowest = marker->lowest, extent = marker->highest - lowest;
    for (size_t i = 0; i < length / sizeof *words; i++) {
        /* Read once: in a live process, a thread that could not be stopped may be changing it. */
        uint64_t word = *(const volatile loose_word *)&words[i];
        if (likely(word - lowest > extent))
            continue;
        uint32_t block = marker->find(marker->context, word);
        if (block != MARK_NO_BLOCK)
            claim(marker, block);
    }
}

void mark_block(struct marker *marker, uint32_t block)
{
    claim(marker, block);
}

/* Breadth first: a block is then read well after it was found, so that several cache misses overlap. */
void mark_reachable(struct marker *marker)
{
    for (uint32_t next = 0; next < marker->pending_count; next++)
        marker->scan(marker, marker->pending[next]);
    marker->pending_count = 0;
}

static void flood_from(struct marker *marker, uint32_t block, enum mark mark)
{
    marker->marks[block] = (uint8_t)mark;
    marker->scan(marker, block);
    mark_reachable(marker);
}

/* No leader can be reached from an earlier one, but it may be from a later one, even through a cycle that
 * was already visited.  So the leaders are flooded again, last first, and those left standing are direct. */
void mark_leaks(struct marker *marker)
{
    mark_reachable(marker);

    marker->lost_mark = MARK_FOLLOWER;
    for (uint32_t block = 0; block < marker->count; block++)
        if (marker->marks[block] == MARK_UNSEEN)
            flood_from(marker, block, MARK_LEADER);

    marker->lost_mark = MARK_INDIRECT;
    for (uint32_t block = marker->count; block-- > 0;)
        if (marker->marks[block] == MARK_LEADER)
            flood_from(marker, block, MARK_DIRECT);

    marker->lost_mark = MARK_UNSEEN;
}
