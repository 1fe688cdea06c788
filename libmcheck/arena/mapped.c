#include "libmcheck/arena/mapped.h"

#include "libmcheck/arena/damage.h"
#include "libmcheck/arena/huge_blocks.h"
#include "libmcheck/pages/settings.h"
#include "libmcheck/rt/os/clock.h"
#include "libmcheck/rt/os/lock.h"
#include "libmcheck/rt/os/os.h"

#define RESERVED_BYTES (256 * MIB)

/* The page map has all of a mapping up to this length, and only the start of a longer one. */
#define MOST_INDEXED (256 * MIB)

/* Each guard takes one of the process's mappings, so blocks past this many have open margins instead. */
enum { MOST_WITH_GUARDS = 4096 };
enum { MOST_RESERVED = 64, RECORD_SIZE = 3 * CACHE_LINE, RECORDS_PER_MAPPING = 340 };

static struct {
    struct span_queue cached, reserved;
    size_t reserved_count;
    struct mapped_totals totals;
    struct span *spare_records; /* linked by `next` */
} state;

static void put_record(struct span *span)
{
    span->next = state.spare_records;
    state.spare_records = span;
}

static struct span *take_record(void)
{
    char *records = state.spare_records ? NULL : os_map_internal((size_t)RECORDS_PER_MAPPING * RECORD_SIZE);
    for (size_t i = RECORDS_PER_MAPPING; records && i-- > 0;)
        put_record((struct span *)(records + i * RECORD_SIZE));
    struct span *span = state.spare_records;
    if (span)
        state.spare_records = span->next;
    return span;
}

static void index_as(const struct span *span, struct span *entry)
{
    /* The margins hold the rest of the first and last granules. */
    uintptr_t first = align_down((uintptr_t)span->start, GRANULE);
    page_map_set((char *)first,
                 align_up((uintptr_t)span->start + min_size(span->length, MOST_INDEXED), GRANULE) - first,
                 entry);
}

static void enlist(struct span *span)
{
    index_as(span, span);
    span->previous = NULL;
    span->next = root.mapped;
    if (span->next)
        span->next->previous = span;
    __atomic_store_n(&root.mapped, span, __ATOMIC_RELEASE); /* for a reader outside the process */
}

static void delist(struct span *span)
{
    *(span->previous ? &span->previous->next : &root.mapped) = span->next;
    if (span->next)
        span->next->previous = span->previous;
    index_as(span, NULL);
}

static void count_live(size_t blocks, size_t bytes)
{
    struct mapped_totals *totals = &state.totals;
    totals->peak_blocks = max_size(totals->peak_blocks, totals->blocks = blocks);
    totals->peak_bytes = max_size(totals->peak_bytes, totals->bytes = bytes);
}

static void unmap(struct span *span)
{
    delist(span);
    os_unmap(span->start - MAPPED_MARGIN, span->length + 2 * MAPPED_MARGIN);
    put_record(span);
}

static void unmap_oldest_reserved(void)
{
    struct span *span = state.reserved.oldest;
    span_queue_remove(&state.reserved, span);
    state.reserved_count--;
    unmap(span);
}

/* How much of a mapping must stay reserved, so that no other block can start where this one did. */
static size_t head_of(const struct span *span)
{
    return align_up((size_t)(span->base - span->start) + 1, span_step());
}

/* Gives back a freed block's memory, but keeps its addresses: all of them if they cost the program nothing,
 * else the head. */
static void reserve(struct span *span)
{
    span->flags |= SPAN_PROTECTED;
    size_t head = head_of(span);
    if (span->length > head && (span->length > RESERVED_BYTES || TUNABLE(address_limit) != SIZE_MAX)) {
        index_as(span, NULL);
        if (os_unmap(span->start + head + MAPPED_MARGIN, span->length - head))
            span->length = head;
        index_as(span, span);
    }
    if (!os_decommit(span->start - MAPPED_MARGIN, span->length + 2 * MAPPED_MARGIN)) {
        unmap(span);
        return;
    }
    span_queue_add(&state.reserved, span);
    state.reserved_count++;
    while (state.reserved_count > MOST_RESERVED || state.reserved.bytes > RESERVED_BYTES)
        unmap_oldest_reserved();
}

/* Takes a block out of the cache, and returns whether its poison held.  `call` has not failed. */
static bool uncache(struct span *span, struct call *call, enum moment moment)
{
    span_queue_remove(&state.cached, span);
    state.totals.cached_blocks--;
    return slot_poison_holds(span, 0) || !damage_examine(call, span, 0, span->words[0], moment);
}

static bool wants_guards(void)
{
    return state.totals.blocks < MOST_WITH_GUARDS;
}

/* Changes a mapping's length, which may move it.  Its word is busy. */
static bool remap(struct span *span, size_t length)
{
    char *whole = span->start - MAPPED_MARGIN;
    size_t lead_in = (size_t)(span->base - span->start), old_total = span->length + 2 * MAPPED_MARGIN;
    /* The kernel moves only a range that is all alike, so the guards open meanwhile. */
    if (!page_map_keep_spares() || !os_open_pages(whole, old_total))
        return false;
    index_as(span, NULL); /* first: once the addresses are free, another thread may map and index them */
    whole = os_remap(whole, old_total, length + 2 * MAPPED_MARGIN);
    if (whole) {
        size_t old_length = span->length;
        span->start = whole + MAPPED_MARGIN;
        span->length = length;
        span->base = span->start + lead_in;
        span->slot_size = length - lead_in;
        page_map_prepare_from_spares(whole, min_size(length, MOST_INDEXED) + 2 * MAPPED_MARGIN);
        huge_blocks_advise(span, old_length, whole, length + 2 * MAPPED_MARGIN);
    }
    index_as(span, span);
    if (wants_guards()) {
        os_protect(span->start - MAPPED_MARGIN, MAPPED_MARGIN, PROT_NONE);
        os_protect(span->start + span->length, MAPPED_MARGIN, PROT_NONE);
    }
    return whole;
}

/* The cached mapping that is nearest in length; never the last one freed, which is in quarantine. */
static struct span *nearest_cached(size_t length)
{
    struct span *best = NULL;
    size_t best_gap = SIZE_MAX;
    for (struct span *span = state.cached.oldest; span != state.cached.newest; span = span->newer) {
        size_t gap = excess_over(span->length, length) + 2 * excess_over(length, span->length);
        if (gap < best_gap && span->base == span->start + SINGLE_LEAD_IN) {
            best = span;
            best_gap = gap;
        }
    }
    return best;
}

static struct span *reuse_cached(struct call *call, size_t length)
{
    struct span *span = nearest_cached(length);
    if (!span)
        return NULL;
    size_t old_length = span->length;
    bool fits = span->length >= length && span->length - length <= length / 4;
    bool sound = uncache(span, call, MOMENT_MALLOC);
    uint32_t word = span->words[0];
    word_publish(span->words, word_make(SLOT_BUSY, 0, 0, 0));
    if (!sound || (!fits && !remap(span, length))) {
        span->flags |= SPAN_PROTECTED;
        word_publish(span->words, word);
        reserve(span);
        return NULL;
    }
    span->flags &= ~(uint32_t)SPAN_ZEROED;
    huge_blocks_mark_samples(span, old_length);
    return span;
}

/* The block is at a multiple of `alignment`, with no more before it than the lead-in needs. */
static bool map_for(struct span_plan *plan, size_t room, size_t alignment)
{
    size_t lead_in = clamp_size(alignment, SINGLE_LEAD_IN, root.page_size);
    size_t before = MAPPED_MARGIN + lead_in,
           skipped = alignment > lead_in ? align_up(before, alignment) - before : 0;
    plan->length = align_up(lead_in + room, span_step());
    size_t total = plan->length + 2 * MAPPED_MARGIN, guard = wants_guards() ? MAPPED_MARGIN : 0;
    char *whole = os_reserve(skipped + total, max_size(alignment, root.page_size));
    if (!whole)
        return false;
    if (skipped > 0)
        os_unmap(whole, skipped);
    whole += skipped;
    plan->start = whole + MAPPED_MARGIN;
    plan->base = plan->start + lead_in;
    plan->slot_size = plan->length - lead_in;
    if (os_open_pages(whole + guard, total - 2 * guard) &&
        page_map_prepare(whole, min_size(plan->length, MOST_INDEXED) + 2 * MAPPED_MARGIN))
        return true;
    os_unmap(whole, total);
    return false;
}

static struct span *map_new(size_t room, size_t alignment)
{
    struct span_plan plan = {.kind = SPAN_MAPPED,
                             .flags = span_flags_for(SPAN_MAPPED, NO_ARENA) | SPAN_ZEROED,
                             .lead = SINGLE_LEAD_IN};
    ASSERT(span_plan_record_size(&plan) <= RECORD_SIZE);
    struct span *span = take_record();
    if (!span)
        return NULL;
    if (!map_for(&plan, room, alignment)) {
        put_record(span);
        return NULL;
    }
    span_format(memset(span, 0, RECORD_SIZE), NULL, &plan);
    span_take_single(span);
    enlist(span);
    return span;
}

struct span *mapped_take(struct call *call, size_t room, size_t alignment, bool may_reuse)
{
    struct span *span = NULL;
    lock_rank(RANK_MAPPED);
    if (may_reuse && alignment <= SINGLE_LEAD_IN && !call->failed)
        span = reuse_cached(call, align_up(SINGLE_LEAD_IN + room, span_step()));
    if (!span)
        span = map_new(room, alignment);
    if (span)
        count_live(state.totals.blocks + 1, state.totals.bytes + span->length);
    unlock_rank(RANK_MAPPED);
    return span;
}

static struct span *copy_record(const struct span *span)
{
    char *record = (char *)take_record();
    if (!record)
        return NULL;
    struct span *copy = memcpy(record, span, RECORD_SIZE);
    copy->free_map = (uint64_t *)(record + ((const char *)span->free_map - (const char *)span));
    copy->details = (struct slot_detail *)(record + ((const char *)span->details - (const char *)span));
    return copy;
}

/* `old` describes a mapping that has moved away.  Its head is reserved as a freed block's, unless another
 * thread has taken it meanwhile.  The whole would double what a growing buffer takes of the address space. */
static void leave_behind(struct span *old, uint32_t word, struct origin origin)
{
    old->length = head_of(old);
    if (!os_reserve_at(old->start - MAPPED_MARGIN, old->length + 2 * MAPPED_MARGIN)) {
        put_record(old);
        return;
    }
    old->flags |= SPAN_PROTECTED;
    block_mark_free(&(struct block){.span = old, .word = word}, FREE_RELEASED, origin);
    enlist(old);
    reserve(old);
}

bool mapped_resize(const struct block *block, size_t room, struct origin origin)
{
    struct span *span = block->span;
    huge_blocks_judge(span);
    lock_rank(RANK_MAPPED);
    struct span *old = copy_record(span);
    size_t old_length = span->length;
    bool resized = remap(span, align_up((size_t)(span->base - span->start) + room, span_step()));
    count_live(state.totals.blocks, state.totals.bytes - old_length + span->length);
    if (old && old->start != span->start)
        leave_behind(old, block->word, origin);
    else if (old)
        put_record(old);
    unlock_rank(RANK_MAPPED);
    return resized;
}

void mapped_release(struct call *call, const struct block *block, struct origin origin, bool cache)
{
    struct span *span = block->span;
    if (cache) {
        huge_blocks_judge(span);
        block_poison(block);
    }
    lock_rank(RANK_MAPPED);
    count_live(state.totals.blocks - 1, state.totals.bytes - span->length);
    span->flags |= cache ? 0 : SPAN_PROTECTED;
    block_mark_free(block, FREE_RELEASED, origin);
    if (cache) {
        span->empty_since = clock_milliseconds();
        span_queue_add(&state.cached, span);
        state.totals.cached_blocks++;
        call->cached_a_mapping = true;
    } else {
        reserve(span);
    }
    unlock_rank(RANK_MAPPED);
}

bool mapped_evict(struct call *call, size_t blocks_kept, size_t bytes_kept, uint32_t least_age)
{
    bool gave = false;
    lock_rank(RANK_MAPPED);
    for (struct span *span; !call->failed && (span = state.cached.oldest); gave = true) {
        if ((state.totals.cached_blocks <= blocks_kept && state.cached.bytes <= bytes_kept) ||
            (least_age > 0 && clock_milliseconds() - span->empty_since < least_age))
            break;
        uncache(span, call, MOMENT_PURGE);
        reserve(span);
    }
    unlock_rank(RANK_MAPPED);
    return gave;
}

void mapped_hollow_out_newest(void)
{
    lock_rank(RANK_MAPPED);
    span_hollow_out(state.cached.newest);
    unlock_rank(RANK_MAPPED);
}

void mapped_unreserve_all(void)
{
    lock_rank(RANK_MAPPED);
    while (state.reserved.oldest)
        unmap_oldest_reserved();
    unlock_rank(RANK_MAPPED);
}

struct mapped_totals mapped_totals(void)
{
    lock_rank(RANK_MAPPED);
    struct mapped_totals totals = state.totals;
    totals.cached_bytes = state.cached.bytes;
    unlock_rank(RANK_MAPPED);
    return totals;
}

struct span *mapped_around(const void *address)
{
    struct span *span = root.mapped;
    while (span &&
           (uintptr_t)address - (uintptr_t)span->start + MAPPED_MARGIN >= span->length + 2 * MAPPED_MARGIN)
        span = span->next;
    return span;
}
