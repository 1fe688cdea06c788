#include "libmcheck/format/diagnose.h"

#include "libmcheck/format/pattern.h"

/* Damage that touches the next block, and starts this far from a block's end, is not that block's doing. */
enum { LONGEST_SKIP = 8 };

/* The addresses from the first damaged byte to just past the last; empty if `start == end`. */
struct damage {
    uint64_t start, end;
};

struct slot {
    const struct span_view *span;
    size_t index;
    uint32_t word;
    struct block_record block;
};

static bool is_damaged(struct damage damage)
{
    return damage.start != damage.end;
}

static struct damage joined(struct damage low, struct damage high)
{
    if (!is_damaged(low) || !is_damaged(high))
        return is_damaged(low) ? low : high;
    return (struct damage){low.start, max_size(low.end, high.end)};
}

static const uint8_t *bytes_at(const struct span_view *span, uint64_t address, size_t size)
{
    return span_bytes(span, (int64_t)(address - (uintptr_t)span->record.base), size);
}

/* Bytes that the view lacks count as intact. */
static struct damage compare(const struct span_view *span, const uint8_t *pattern, uint64_t start,
                             size_t size)
{
    const uint8_t *bytes = size > 0 ? bytes_at(span, start, size) : NULL;
    size_t first = bytes ? pattern_match(pattern, bytes, start, size) : size;
    if (first == size)
        return (struct damage){0, 0};
    while (size > first + 1 && bytes[size - 1] == pattern[(start + size - 1) % PATTERN_SIZE])
        size--;
    return (struct damage){start + first, start + size};
}

static struct slot slot_with(const struct span_view *span, size_t index, uint32_t word)
{
    return (struct slot){span, index, word, span_block(span, index, word)};
}

/* An index outside the span, SIZE_MAX included, gives an unused slot. */
static struct slot slot_at(const struct span_view *span, size_t index)
{
    if (index >= span->record.slot_count)
        return (struct slot){.span = span, .index = index, .block.arena = span->arena};
    return slot_with(span, index, word_load(&span->words[index]));
}

static uint64_t slot_end(const struct slot *slot)
{
    return slot->block.address + slot->span->record.slot_size;
}

static struct damage damage_before(const struct slot *slot)
{
    const struct span_view *span = slot->span;
    /* What a retired slot did to its fence has been reported. */
    if (slot->index > 0 && word_is_free_as(word_load(&span->words[slot->index - 1]), FREE_RETIRED))
        return (struct damage){0, 0};
    size_t size = slot->index > 0 ? span->record.fence : span->record.lead;
    return compare(span, span->view->patterns.canary, slot->block.address - size, size);
}

static struct damage damage_in_fence(const struct slot *slot)
{
    /* A thinned slot keeps its fence only for the sake of a block that follows. */
    if (span_slot_is_thinned(&slot->span->record, slot->word) &&
        slot_at(slot->span, slot->index + 1).block.state != BLOCK_LIVE)
        return (struct damage){0, 0};
    size_t fence = slot->span->record.fence;
    return compare(slot->span, slot->span->view->patterns.canary, slot_end(slot) - fence, fence);
}

static struct damage damage_after(const struct slot *slot)
{
    if (slot->block.state != BLOCK_LIVE)
        return (struct damage){0, 0};
    size_t size = slot->block.size;
    size_t length = span_canary_end(&slot->span->record, size) - size;
    return compare(slot->span, slot->span->view->patterns.canary, slot->block.address + size, length);
}

static struct damage damage_in_poison(const struct slot *slot)
{
    if (word_state(slot->word) != SLOT_FREE || word_variant(slot->word) == FREE_RETIRED)
        return (struct damage){0, 0};
    const struct span *record = &slot->span->record;
    const uint8_t *poison =
        span_slot_is_thinned(record, slot->word) ? zero_pattern : slot->span->view->patterns.poison;
    return compare(slot->span, poison, slot->block.address, span_slot_poison_end(record, slot->word));
}

/* Whether the damage is that of a plain run off the block's end.  It may seem to start a byte late, since
 * the first byte written can happen to be the canary's. */
static bool runs_off_end(const struct slot *slot)
{
    struct damage after = damage_after(slot);
    uint64_t end = slot->block.address + slot->block.size;
    return is_damaged(after) && (after.start == end || (after.start == end + 1 && after.end > end + 2));
}

/* Whether the previous block ran off its end, and all the way to this slot. */
static bool is_overrun(const struct slot *slot)
{
    struct slot previous = slot_at(slot->span, slot->index - 1);
    return is_damaged(damage_before(slot)) && runs_off_end(&previous);
}

static void record(const struct slot *slot, enum finding_kind kind, struct damage damage,
                   struct finding *finding)
{
    *finding = (struct finding){
        .kind = (uint8_t)kind,
        .access = ACCESS_WRITE,
        .arena = slot->span->arena,
        .address = damage.start,
        .length = damage.end - damage.start,
        .count = 1,
        .block = slot->block,
    };
    size_t shown = min_size(finding->length, FINDING_BYTES);
    const uint8_t *bytes = bytes_at(slot->span, damage.start, shown);
    if (bytes)
        memcpy(finding->bytes, bytes, shown);
}

static void record_overflow(const struct slot *slot, struct finding *finding)
{
    struct damage after = damage_after(slot);
    struct damage damage = joined(after, damage_in_fence(slot));
    struct slot next = slot_at(slot->span, slot->index + 1);
    bool reaches_next = damage.end == slot_end(slot);
    if (reaches_next && runs_off_end(slot))
        damage = joined(damage, damage_in_poison(&next));
    record(slot, FINDING_OVERFLOW, damage, finding);

    if (reaches_next)
        finding->neighbour = next.block;
    if (reaches_next && next.block.state == BLOCK_LIVE && !runs_off_end(slot))
        finding->flags |= FINDING_NEIGHBOUR_SUSPECT;
    else if (finding->length > 1 && is_aligned(damage.end, PATTERN_SIZE))
        finding->flags |= FINDING_RUNS_ON;
}

/* Blames the first of the blocks that a long overflow has run through on its way to `victim`. */
static void record_overrun(const struct slot *victim, struct finding *finding)
{
    struct slot culprit = slot_at(victim->span, victim->index - 1);
    while (is_overrun(&culprit))
        culprit = slot_at(victim->span, culprit.index - 1);
    record_overflow(&culprit, finding);
    if (victim->block.state != BLOCK_NONE && damage_before(victim).end == victim->block.address)
        finding->neighbour = victim->block;
}

static void record_underflow(const struct slot *slot, struct finding *finding)
{
    record(slot, FINDING_UNDERFLOW, damage_before(slot), finding);
    if (is_overrun(slot)) {
        struct slot previous = slot_at(slot->span, slot->index - 1);
        record(slot, FINDING_UNDERFLOW, joined(damage_after(&previous), damage_before(slot)), finding);
        finding->neighbour = previous.block;
        finding->flags |= FINDING_NEIGHBOUR_SUSPECT;
    }
}

/* Whether damage at the end of a slot is the underflow for which the next slot has been retired. */
static bool is_known_underflow(const struct slot *slot, struct damage damage)
{
    struct slot next = slot_at(slot->span, slot->index + 1);
    if (damage.end != slot_end(slot) || damage.start < damage.end - slot->span->record.fence ||
        !word_is_free_as(next.word, FREE_RETIRED))
        return false;
    /* A retired slot is as it was found, so it still shows whether the trouble was at its other end. */
    next.block.state = BLOCK_LIVE;
    return !is_damaged(damage_after(&next));
}

static bool diagnose_live(const struct slot *slot, enum blame blame, struct finding *finding)
{
    struct damage before = damage_before(slot), after = damage_after(slot);
    if (is_overrun(slot)) {
        if (blame == BLAME_LIKELIEST)
            return false;
        /* No underflow stops short of its block, or comes out at the other end. */
        if (before.end < slot->block.address || is_damaged(after)) {
            record_overrun(slot, finding);
            return true;
        }
    }
    if (is_damaged(before)) {
        record_underflow(slot, finding);
        return true;
    }

    struct damage behind = joined(after, damage_in_fence(slot));
    if (!is_damaged(behind) || is_known_underflow(slot, behind))
        return false;
    struct slot next = slot_at(slot->span, slot->index + 1);
    if (behind.end == slot_end(slot) && !runs_off_end(slot) && next.block.state == BLOCK_LIVE) {
        if (blame == BLAME_LIKELIEST)
            return false;
        if (behind.start - slot->block.address - slot->block.size >= LONGEST_SKIP) {
            record_underflow(&next, finding);
            return true;
        }
    }
    record_overflow(slot, finding);
    return true;
}

/* A slot that has held no block was reached from some other: the nearest before it is the best guess. */
static void record_stray_write(const struct slot *slot, struct damage damage, struct finding *finding)
{
    struct slot suspect = *slot;
    while (suspect.block.state == BLOCK_NONE && suspect.index > 0)
        suspect = slot_at(slot->span, suspect.index - 1);
    record(&suspect, FINDING_OVERFLOW, damage, finding);
}

static bool diagnose_freed(const struct slot *slot, enum blame blame, struct finding *finding)
{
    struct damage inside = damage_in_poison(slot);
    struct damage fence = damage_in_fence(slot);
    if (!is_damaged(inside) && (!is_damaged(fence) || is_known_underflow(slot, fence)))
        return false;
    if (is_damaged(inside) && is_overrun(slot)) {
        record_overrun(slot, finding);
        return blame == BLAME_THIS;
    }
    struct slot next = slot_at(slot->span, slot->index + 1);
    if (fence.end == slot_end(slot) && next.block.state == BLOCK_LIVE &&
        (!is_damaged(inside) || inside.start > slot->block.address)) {
        record_underflow(&next, finding);
        return blame == BLAME_THIS;
    }
    if (slot->block.state == BLOCK_NONE)
        record_stray_write(slot, joined(inside, fence), finding);
    else
        record(slot, FINDING_USE_AFTER_FREE, is_damaged(inside) ? inside : fence, finding);
    if (finding->length > 1 && inside.end == slot->block.address + PATTERN_SIZE &&
        !(slot->span->record.flags & SPAN_FULL_CHECKS))
        finding->flags |= FINDING_RUNS_ON;
    return true;
}

bool diagnose_slot(const struct span_view *span, size_t index, uint32_t word, enum blame blame,
                   struct finding *finding)
{
    enum slot_state state = word_state(word);
    if (word == SLOT_UNUSED || state == SLOT_BUSY || word_is_free_as(word, FREE_RETIRED) ||
        span->record.flags & SPAN_PROTECTED)
        return false;
    struct slot slot = slot_with(span, index, word);
    bool never_a_block = word_is_free_as(word, FREE_FRESH) ||
                         (span_slot_is_thinned(&span->record, word) && word_slack(word) == 0);
    if (slot.block.state == BLOCK_NONE && !never_a_block) {
        diagnose_metadata(span->address + offsetof(struct span, words) + index * sizeof word, span->arena,
                          "slot word", finding);
        return true;
    }
    return state == SLOT_LIVE ? diagnose_live(&slot, blame, finding) : diagnose_freed(&slot, blame, finding);
}

static void record_address(const struct slot *slot, enum finding_kind kind, uint64_t address,
                           struct finding *finding)
{
    *finding = (struct finding){
        .kind = (uint8_t)kind,
        .flags = FINDING_AT_ACCESS,
        .arena = slot->span->arena,
        .address = address,
        .count = 1,
        .block = slot->block,
    };
    if (slot->span->record.flags & SPAN_SAMPLED)
        finding->flags |= FINDING_SAMPLED;
}

void diagnose_free(const struct span_view *span, uint64_t address, struct finding *finding)
{
    struct slot slot = slot_at(span, span_nearest_slot(span, address));
    /* Busy, or even live again, when another thread has just won the race to free it. */
    bool was_a_block = slot.block.state != BLOCK_NONE || word_state(slot.word) == SLOT_BUSY;
    bool twice = address == slot.block.address && was_a_block;
    record_address(&slot, twice ? FINDING_DOUBLE_FREE : FINDING_BAD_FREE, address, finding);
}

void diagnose_access(const struct span_view *span, uint64_t address, struct finding *finding)
{
    struct slot slot = slot_at(span, span_nearest_slot(span, address));
    while (slot.block.state == BLOCK_NONE && slot.index > 0)
        slot = slot_at(span, slot.index - 1);

    /* Between two blocks, a live one is likelier than a freed one, and otherwise the nearer. */
    uint64_t end = slot.block.address + slot.block.size;
    struct slot next = slot_at(span, slot.index + 1);
    if (address >= end && address != slot.block.address && next.block.state == BLOCK_LIVE &&
        address < next.block.address &&
        (slot.block.state != BLOCK_LIVE || next.block.address - address < address - end))
        slot = next;

    enum finding_kind kind = address < slot.block.address ? FINDING_UNDERFLOW : FINDING_OVERFLOW;
    record_address(&slot, slot.block.state == BLOCK_FREE ? FINDING_USE_AFTER_FREE : kind, address, finding);
}

void diagnose_metadata(uint64_t address, uint16_t arena, const char *structure, struct finding *finding)
{
    *finding =
        (struct finding){.kind = FINDING_CORRUPT_METADATA, .arena = arena, .address = address, .count = 1};
    memcpy(finding->structure, structure, min_size(strlen(structure), sizeof finding->structure - 1));
}
