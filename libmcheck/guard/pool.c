#include "libmcheck/guard/pool.h"

#include "libmcheck/arena/arenas.h"
#include "libmcheck/arena/granules.h"
#include "libmcheck/pages/guard_pages.h"
#include "libmcheck/pages/settings.h"
#include "libmcheck/rt/os/os.h"
#include "libmcheck/rt/text/option.h"

#define LARGEST_SAMPLE (64 * KIB)
#define MOST_FOR_SUSPECTS (32 * MIB)

enum {
    MOST_SAMPLES = 256,
    USUAL_MAPPING_LIMIT = 65530,
    MAPPING_SHARE = 4,       /* a block takes two mappings, so this leaves the program half of them */
    ADDRESS_SPACE_SHARE = 8, /* of RLIMIT_AS */
    LIMITS_READ_EVERY = 256, /* blocks: a program may set its limit at any time */
    MOST_LIFTED = 1000,      /* each may cost the process two more mappings */
};

/* The address space that freed blocks keep, by the strongest reason for which any block has been guarded. */
static const size_t freed_space[] = {[GUARD_SAMPLED] = 4 * MIB,
                                     [GUARD_CHOSEN] = 256 * MIB,
                                     [GUARD_SUSPECT] = 256 * MIB,
                                     [GUARD_REQUESTED] = GIB};

/* Relaxed throughout: a limit may be passed by a block or two. */
static struct {
    size_t blocks, bytes, space, samples, by_protection; /* of live blocks */
    size_t most_by_protection;
    size_t requests, lifts_for_reading, freed_lifted;
    enum guard_reason strongest;
    bool has_refused, is_inherited;
} pool;

#define LOAD(field) __atomic_load_n(&pool.field, __ATOMIC_RELAXED)
#define STORE(field, value) __atomic_store_n(&pool.field, (value), __ATOMIC_RELAXED)
#define ADD(field, value) __atomic_fetch_add(&pool.field, (value), __ATOMIC_RELAXED)

struct pages {
    char *start;
    size_t length;
};

static struct pages pages_of_block(const struct span *span)
{
    uintptr_t start = align_down((uintptr_t)span->base, root.page_size);
    return (struct pages){(char *)start, (uintptr_t)span->base + span->slot_size - start};
}

bool pool_is_open(const struct span *span, const void *address)
{
    struct pages pages = pages_of_block(span);
    return !(span->flags & SPAN_PROTECTED) && (uintptr_t)address - (uintptr_t)pages.start < pages.length;
}

size_t pool_live_blocks(void)
{
    return LOAD(blocks);
}

bool pool_has_refused(void)
{
    return LOAD(has_refused);
}

static size_t mapping_limit(void)
{
    char digits[24];
    uint64_t limit;
    long length = os_read_file("/proc/sys/vm/max_map_count", digits, sizeof digits);
    return length > 1 && parse_number(digits, (size_t)length - 1, &limit) ? limit : USUAL_MAPPING_LIMIT;
}

static size_t most_space(void)
{
    return TUNABLE(address_limit) / ADDRESS_SPACE_SHARE;
}

bool pool_is_crowded(void)
{
    return LOAD(bytes) > TUNABLE(guard_budget) / 2 || LOAD(space) > most_space() / 2 ||
           (LOAD(most_by_protection) > 0 && LOAD(by_protection) > LOAD(most_by_protection) / 2);
}

static bool limits_allow(size_t bytes, size_t space, enum guard_reason reason)
{
    if (reason == GUARD_SAMPLED && (bytes > LARGEST_SAMPLE || LOAD(samples) >= MOST_SAMPLES))
        return false;
    if (reason == GUARD_SUSPECT && LOAD(bytes) + bytes > MOST_FOR_SUSPECTS)
        return false;
    /* Only on request, since a sandbox that was made for glibc's malloc may not allow the question. */
    if (reason == GUARD_REQUESTED && ADD(requests, 1) % LIMITS_READ_EVERY == 0)
        settings_refresh_address_limit();
    bool takes_many_mappings = LOAD(by_protection) > MOST_SAMPLES;
    if (takes_many_mappings && LOAD(most_by_protection) == 0)
        STORE(most_by_protection, mapping_limit() / MAPPING_SHARE);
    bool allowed = LOAD(bytes) + bytes <= TUNABLE(guard_budget) && LOAD(space) + space <= most_space() &&
                   (!takes_many_mappings || LOAD(by_protection) < LOAD(most_by_protection));
    if (!allowed && reason == GUARD_REQUESTED)
        STORE(has_refused, true);
    return allowed;
}

/* `sign` is 1 for a new block, and -1 for one that is freed.  Under the lock. */
static void account(struct arena *arena, struct span *span, ptrdiff_t sign)
{
    size_t one = (size_t)sign;
    arena->issued_bytes += one * span->slot_size;
    ADD(blocks, one);
    ADD(bytes, one * pages_of_block(span).length);
    ADD(space, one * span->length);
    ADD(samples, span->flags & SPAN_SAMPLED ? one : 0);
    ADD(by_protection, heap_private(span->heap)->guards_by_advice ? 0 : one);
}

static size_t closed_bytes(const struct guard_order *order)
{
    return root.page_size + align_up(order->spare, root.page_size);
}

/* A span whose pages are all still closed. */
static struct span *make_span(struct arena *arena, struct call *call, struct span_plan *plan,
                              const struct guard_order *order)
{
    struct span_room room;
    struct span *span = NULL;
    arena_lock(arena);
    if (granules_reserve(arena, call, HEAP_GUARDED, plan, &room)) {
        size_t page = root.page_size;
        uintptr_t first_page =
            align_up((uintptr_t)plan->start + closed_bytes(order), max_size(order->alignment, page));
        uintptr_t end = first_page + align_up(max_size(order->size, 1), page);
        plan->base = (char *)(order->before ? first_page : align_down(end - order->size, order->alignment));
        plan->slot_size = end - (uintptr_t)plan->base;
        span = granules_make_span(&room, plan);
    }
    arena_unlock(arena);
    return span;
}

struct span *pool_take(struct call *call, const struct guard_order *order)
{
    if (order->size > LONGEST_SPAN || order->alignment > LONGEST_SPAN)
        return NULL;
    enum guard_reason reason = order->reason;
    size_t page = root.page_size, bytes = align_up(max_size(order->size, 1), page);
    struct span_plan plan = {
        .kind = SPAN_GUARDED,
        .flags = span_flags_for(SPAN_GUARDED, POOL_ARENA) | SPAN_PROTECTED |
                 (reason == GUARD_SAMPLED ? SPAN_SAMPLED : 0u) |
                 (reason == GUARD_REQUESTED ? SPAN_REQUESTED : 0u),
        .length =
            align_up(excess_over(order->alignment, page) + bytes + 2 * closed_bytes(order), span_step()),
    };
    struct arena *arena = arenas_pool();
    struct span *span =
        limits_allow(bytes, plan.length, reason) ? make_span(arena, call, &plan, order) : NULL;
    if (!span)
        return NULL;

    struct heap_private *heap = heap_private(span->heap);
    struct pages pages = pages_of_block(span);
    size_t lead = min_size((size_t)(span->base - pages.start), SINGLE_LEAD_IN);
    bool opened = pages.length == 0 || guard_lift(heap->guards_by_advice, pages.start, pages.length);
    if (opened)
        pattern_fill(root.patterns.canary, span->base - lead, lead);

    arena_lock(arena);
    if (opened) {
        span->lead = (uint8_t)lead;
        span->flags &= ~(uint32_t)SPAN_PROTECTED;
        span_take_single(span);
        account(arena, span, 1);
        if (reason > LOAD(strongest))
            STORE(strongest, reason);
    } else {
        /* The pages may be half open.  Advice that has failed once, on locked memory, will again. */
        span->flags |= SPAN_LIFTED;
        heap->guards_failed |= heap->guards_by_advice;
        arena_add_empty(arena, span);
    }
    arena_unlock(arena);
    return opened ? span : NULL;
}

enum closing { CLOSED, CLOSED_BY_OTHER_MEANS, LEFT_OPEN };

static enum closing close_pages(bool by_advice, struct pages pages)
{
    if (pages.length == 0 || guard_raise(by_advice, pages.start, pages.length))
        return CLOSED;
    /* Advice fails on memory that the program has locked. */
    return by_advice && guard_raise(false, pages.start, pages.length) ? CLOSED_BY_OTHER_MEANS : LEFT_OPEN;
}

/* Advice leaves a page's protection as it is, and pool_watch_for_writes may have changed that. */
static enum closing close_whole_span(const struct span *span)
{
    bool by_advice = heap_private(span->heap)->guards_by_advice;
    if (by_advice && !guard_lift(false, span->start, span->length))
        return LEFT_OPEN;
    return close_pages(by_advice, (struct pages){span->start, span->length});
}

/* Under the lock. */
static void forget_freed(struct arena *arena, struct call *call, size_t kept)
{
    while (arena->empty[HEAP_GUARDED].bytes > kept && !call->failed) {
        struct span *span = arena->empty[HEAP_GUARDED].oldest;
        struct heap_private *heap = heap_private(span->heap);
        if (span->flags & SPAN_LIFTED && !heap->guards_failed)
            heap->guards_failed = close_whole_span(span) != CLOSED;
        granules_dissolve_span(arena, call, span);
    }
}

void pool_release(struct call *call, const struct block *block, struct origin origin)
{
    struct span *span = block->span;
    struct heap_private *heap = heap_private(span->heap);
    struct arena *arena = arenas_pool();
    /* The flag comes first, and under the lock: a check of the heap must not read pages as they close. */
    arena_lock(arena);
    span->flags |= SPAN_PROTECTED;
    block_mark_free(block, FREE_RELEASED, origin);
    bool is_disarmed = heap->is_disarmed;
    /* The kernel never joins a new mapping to an inherited one, so a child replaces the guards as well. */
    bool closes_all = span->flags & SPAN_LIFTED || (LOAD(is_inherited) && !heap->guards_by_advice);
    arena_unlock(arena);

    enum closing closing = is_disarmed  ? LEFT_OPEN
                           : closes_all ? close_whole_span(span)
                                        : close_pages(heap->guards_by_advice, pages_of_block(span));
    if (closing == LEFT_OPEN)
        block_poison(block);

    arena_lock(arena);
    heap->guards_failed |= closing != CLOSED;
    if (closing == LEFT_OPEN)
        span->flags &= ~(uint32_t)SPAN_PROTECTED;
    account(arena, span, -1);
    span_give(span, 0);
    arena_add_empty(arena, span);
    forget_freed(arena, call, min_size(freed_space[LOAD(strongest)], most_space() / 2));
    arena_unlock(arena);
}

void pool_forget_freed(struct call *call)
{
    struct arena *arena = arenas_by_id(POOL_ARENA);
    if (!arena)
        return;
    arena_lock(arena);
    forget_freed(arena, call, 0);
    arena_unlock(arena);
}

static void close_freed_blocks_again(void)
{
    for (struct span *span = arenas_pool()->empty[HEAP_GUARDED].oldest; span; span = span->newer)
        if (span->flags & SPAN_LIFTED && span->flags & SPAN_PROTECTED && close_whole_span(span) == CLOSED)
            span->flags &= ~(uint32_t)SPAN_LIFTED;
}

bool pool_lift(struct heap *heap, struct span *span, char *page)
{
    struct heap_private *internal = heap_private(heap);
    if (span && (span->flags & (SPAN_PROTECTED | SPAN_LIFTED)) == SPAN_PROTECTED &&
        ADD(freed_lifted, 1) % MOST_LIFTED == MOST_LIFTED - 1)
        close_freed_blocks_again();
    /* With no span, nothing will raise this guard again, or clear what is written there. */
    internal->guards_failed |= !span;
    if (span)
        span->flags |= SPAN_LIFTED;
    /* In a heap that uses advice, some guards may have had to be raised by protection. */
    return (!internal->guards_by_advice || guard_lift(true, page, root.page_size)) &&
           guard_lift(false, page, root.page_size);
}

void pool_watch_for_writes(const struct span *span, char *page)
{
    if (!heap_private(span->heap)->is_disarmed && ADD(lifts_for_reading, 1) < MOST_LIFTED)
        os_protect(page, root.page_size, PROT_READ);
}

/* The pages of live blocks are passed over: the program may have changed their protection. */
static void open_guards(const struct heap *heap)
{
    char *closed = heap->data;
    for (size_t granule = 0; granule < heap->top; granule++) {
        const struct span *span = (const struct span *)((const char *)heap + heap->span_at[granule]);
        if (heap->span_at[granule] == 0 || span->flags & SPAN_PROTECTED)
            continue;
        struct pages pages = pages_of_block(span);
        os_protect(closed, (size_t)(pages.start - closed), PROT_READ | PROT_WRITE);
        closed = pages.start + pages.length;
    }
    os_protect(closed, (size_t)(heap_granule(heap, heap->committed) - closed), PROT_READ | PROT_WRITE);
}

void pool_disarm(void)
{
    struct arena *arena = arenas_pool();
    arena_lock(arena);
    for (struct heap *heap = arena->record.heaps[HEAP_GUARDED]; heap && LOAD(strongest) != GUARD_REQUESTED;
         heap = heap->next) {
        struct heap_private *internal = heap_private(heap);
        if (internal->guards_by_advice || internal->is_disarmed)
            continue;
        internal->is_disarmed = internal->guards_failed = true;
        open_guards(heap);
    }
    arena_unlock(arena);
}

void pool_in_forked_child(void)
{
    STORE(is_inherited, true);
}
