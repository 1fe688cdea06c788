#include "libmcheck/format/mark.h"

#include "libmcheck/rt/base.h"

typedef uint64_t __attribute__((aligned(1), may_alias)) loose_word;
typedef uint8_t __attribute__((vector_size(8), aligned(1), may_alias)) loose_bytes;

enum {
    WORD = sizeof(uint64_t),
    FEWEST_ADDRESS_BITS = 47,
    /* A disguised pointer counts only this near a block's start.  With its top bits ignored, some word in a
     * gigabyte of random data would point into any given megabyte. */
    DISGUISED_REACH = 256,
    TALLY_SIZE = 127, /* of the hash tables that count a cycle's blocks; a collision only overcounts */
};

/* The block being scanned points into the cycle, so it and the blocks that led to it are part of it. */
static void extend_cycle(struct marker *marker)
{
    for (uint32_t block = marker->scanning; marker->marks[block] == MARK_INDIRECT;
         block = marker->holders[block])
        marker->marks[block] = MARK_IN_CYCLE;
}

static void claim_as_indirect(struct marker *marker, uint32_t block)
{
    uint8_t mark = marker->marks[block];
    if (mark >= MARK_REACHABLE || block == marker->scanning)
        return;
    if (marker->referrers[block] < UINT8_MAX)
        marker->referrers[block]++;
    if (mark < MARK_DIRECT) {
        marker->marks[block] = MARK_INDIRECT;
        marker->holders[block] = marker->scanning;
        marker->pending[marker->pending_count++] = block;
    } else if (mark != MARK_INDIRECT) {
        extend_cycle(marker);
    }
}

/* A pass raises a block's mark once, so `pending` cannot overflow. */
HOT_INLINE void claim(struct marker *marker, uint32_t block)
{
    if (unlikely(marker->lost_mark == MARK_INDIRECT)) {
        claim_as_indirect(marker, block);
    } else if (marker->marks[block] == MARK_UNSEEN) {
        marker->marks[block] = marker->lost_mark == MARK_UNSEEN ? MARK_REACHABLE : marker->lost_mark;
        marker->pending[marker->pending_count++] = block;
    }
}

static void claim_disguised(struct marker *marker, uint64_t address)
{
    uint32_t block = marker->find(marker->context, address);
    if (block == MARK_NO_BLOCK || (address - marker->lowest >= DISGUISED_REACH &&
                                   marker->find(marker->context, address - DISGUISED_REACH) == block))
        return;
    if (marker->found_disguised && marker->lost_mark == MARK_UNSEEN && marker->marks[block] == MARK_UNSEEN)
        marker->found_disguised(marker->context, address);
    claim(marker, block);
}

static void find_plain(struct marker *marker, const char *bytes, size_t first, size_t length)
{
    uint64_t lowest = marker->lowest, extent = marker->highest - lowest;
    for (size_t at = first; at + WORD <= length; at += WORD) {
        uint64_t word = *(const loose_word *)(bytes + at);
        if (likely(word - lowest > extent))
            continue;
        uint32_t block = marker->find(marker->context, word);
        if (block != MARK_NO_BLOCK)
            claim(marker, block);
    }
}

static bool is_near_blocks(const struct marker *marker, uint64_t address)
{
    return unlikely(marker->regions[(uint8_t)(address >> MARK_REGION_SHIFT)]) &&
           address - marker->lowest <= marker->highest - marker->lowest;
}

static void find_tagged(struct marker *marker, const char *bytes, size_t first, size_t length)
{
    uint64_t address_bits =
        UINT64_MAX >> __builtin_clzll(marker->highest | 1ULL << (FEWEST_ADDRESS_BITS - 1));
    for (size_t at = first; at + WORD <= length; at += WORD) {
        uint64_t word = *(const loose_word *)(bytes + at), address = word & address_bits;
        if (address != word && is_near_blocks(marker, address))
            claim_disguised(marker, address);
    }
}

/* Looks at the words that start at each offset from `at` to just before `end`. */
static void find_at_each_byte(struct marker *marker, const char *bytes, size_t first, size_t at, size_t end)
{
    for (; at < end; at++) {
        uint64_t word = *(const loose_word *)(bytes + at);
        if (is_near_blocks(marker, word) && at % WORD != first)
            claim_disguised(marker, word);
    }
}

/* The seven offsets within a word are mostly ruled out at once, by two bytes of each candidate: the last,
 * which is zero in any address, and the top one that the heap's addresses use. */
static void find_unaligned(struct marker *marker, const char *bytes, size_t first, size_t length)
{
    if (length < WORD)
        return;
    unsigned top = (unsigned)(63 - __builtin_clzll(marker->highest | 1)) / 8;
    uint8_t least = (uint8_t)(marker->lowest >> top * 8),
            range = (uint8_t)(marker->highest >> top * 8) - least;
    const loose_bytes unaligned = {0, 1, 1, 1, 1, 1, 1, 1};
    size_t at = first;
    if (first > 0)
        find_at_each_byte(marker, bytes, first, 0, min_size(first, length - WORD + 1));
    for (; at + 2 * WORD <= length; at += WORD) {
        loose_bytes tops = *(const loose_bytes *)(bytes + at + top) - least;
        loose_bytes lasts = *(const loose_bytes *)(bytes + at + WORD - 1);
        if (unlikely((uint64_t)((loose_bytes)((tops <= range) & (lasts == 0)) & unaligned) != 0))
            find_at_each_byte(marker, bytes, first, at, at + WORD);
    }
    find_at_each_byte(marker, bytes, first, at + 1, length - WORD + 1);
}

void mark_bytes(struct marker *marker, uint64_t address, const void *bytes, size_t length)
{
    size_t first_aligned = -address % WORD;
    if (marker->seeking & POINTERS_PLAIN)
        find_plain(marker, bytes, first_aligned, length);
    if (marker->seeking & POINTERS_DISGUISED) {
        find_tagged(marker, bytes, first_aligned, length);
        find_unaligned(marker, bytes, first_aligned, length);
    }
}

void mark_block(struct marker *marker, uint32_t block)
{
    claim(marker, block);
}

/* Breadth first: a block is then read well after it was found, so that several cache misses overlap.
 * Returns how many blocks it scanned, which stay listed in `pending`. */
static uint32_t follow_pending(struct marker *marker)
{
    uint32_t done = 0;
    while (done < marker->pending_count) {
        marker->scanning = marker->pending[done++];
        marker->scan(marker, marker->scanning);
    }
    marker->pending_count = 0;
    return done;
}

void mark_reachable(struct marker *marker)
{
    marker->seeking = POINTERS_PLAIN;
    marker->scan_roots(marker);
    follow_pending(marker);

    bool all_reached = true;
    for (uint32_t block = 0; all_reached && block < marker->count; block++)
        all_reached = marker->marks[block] != MARK_UNSEEN;
    if (all_reached)
        return;

    marker->seeking = POINTERS_DISGUISED;
    marker->scan_roots(marker);
    for (uint32_t block = 0; block < marker->count; block++)
        if (marker->marks[block] == MARK_REACHABLE)
            marker->scan(marker, block);
    marker->seeking = POINTERS_ALL;
    follow_pending(marker);
}

/* Gives `block` this mark, and all that it leads to the current `lost_mark`. */
static uint32_t flood_from(struct marker *marker, uint32_t block, enum mark mark)
{
    marker->marks[block] = (uint8_t)mark;
    marker->pending[marker->pending_count++] = block;
    return follow_pending(marker);
}

/* What makes a block of a cycle its head, weightiest first: few others are of its size or from its stack;
 * its stack allocated before theirs did; many point to it. */
struct head_traits {
    uint64_t lookalikes;
    uint32_t stack, referrers, block;
};

static bool is_likelier_head(struct head_traits a, struct head_traits b)
{
    if (a.lookalikes != b.lookalikes)
        return a.lookalikes < b.lookalikes;
    if (a.stack != b.stack)
        return a.stack < b.stack;
    return a.referrers != b.referrers ? a.referrers > b.referrers : a.block < b.block;
}

/* Any block of a cycle leads to all the others, but the one to blame is the owner that they point back to. */
static uint32_t head_of_cycle(const struct marker *marker, uint32_t flooded)
{
    uint32_t of_size[TALLY_SIZE] = {0}, of_stack[TALLY_SIZE] = {0};
    for (uint32_t i = 0; i < flooded; i++) {
        if (marker->marks[marker->pending[i]] == MARK_INDIRECT)
            continue;
        struct block_origin origin = marker->origin(marker->context, marker->pending[i]);
        of_size[origin.size % TALLY_SIZE]++;
        of_stack[origin.stack % TALLY_SIZE]++;
    }
    struct head_traits best = {.lookalikes = UINT64_MAX};
    for (uint32_t i = 0; i < flooded; i++) {
        uint32_t block = marker->pending[i];
        if (marker->marks[block] == MARK_INDIRECT)
            continue;
        struct block_origin origin = marker->origin(marker->context, block);
        struct head_traits traits = {
            (uint64_t)of_size[origin.size % TALLY_SIZE] + of_stack[origin.stack % TALLY_SIZE],
            origin.stack,
            marker->referrers[block],
            block,
        };
        if (is_likelier_head(traits, best))
            best = traits;
    }
    return best.block;
}

static void mark_lost_structure(struct marker *marker, uint32_t leader)
{
    uint32_t flooded = flood_from(marker, leader, MARK_DIRECT);
    uint32_t head = marker->referrers[leader] > 0 ? head_of_cycle(marker, flooded) : leader;
    if (head != leader) {
        for (uint32_t i = 0; i < flooded; i++)
            marker->marks[marker->pending[i]] = MARK_FOLLOWER;
        flooded = flood_from(marker, head, MARK_DIRECT);
    }
    for (uint32_t i = 1; i < flooded; i++)
        marker->marks[marker->pending[i]] = MARK_INDIRECT;
}

/* Each lost block that is still unseen becomes a leader, and all that it reaches its followers.
 * No leader can be reached from an earlier one, but it may be from a later one, even through a cycle that
 * was already visited.  So the leaders are flooded again, last first, and those left standing are direct. */
void mark_leaks(struct marker *marker, unsigned forms)
{
    marker->seeking = (uint8_t)forms;
    follow_pending(marker);

    marker->lost_mark = MARK_FOLLOWER;
    for (uint32_t block = 0; block < marker->count; block++)
        if (marker->marks[block] == MARK_UNSEEN)
            flood_from(marker, block, MARK_LEADER);

    marker->lost_mark = MARK_INDIRECT;
    for (uint32_t block = marker->count; block-- > 0;)
        if (marker->marks[block] == MARK_LEADER)
            mark_lost_structure(marker, block);
}
