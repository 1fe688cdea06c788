#include "libmcheck/guard/guarded.h"

#include "libmcheck/arena/arenas.h"
#include "libmcheck/arena/granules.h"
#include "libmcheck/pages/guard_pages.h"
#include "libmcheck/pages/settings.h"
#include "libmcheck/rt/os/os.h"
#include "libmcheck/rt/text/option.h"

#define LARGEST_SAMPLE (64 * KIB)

/* The address space that an arena's freed blocks may keep. */
#define FREED_SPACE GIB
#define FREED_SAMPLES_SPACE (4 * MIB)

enum {
    SAMPLE_POOL = 256,
    USUAL_MAPPING_LIMIT = 65530,
    MAPPING_SHARE = 4,       /* a block takes two mappings, so this leaves the program half of them */
    ADDRESS_SPACE_SHARE = 8, /* of RLIMIT_AS */
    LIMITS_READ_EVERY = 256, /* blocks: a program may set its limit at any time */
};

/* Relaxed throughout: budgets may be passed by a block or two. */
static struct {
    size_t bytes, space, samples, by_protection; /* of live blocks */
    size_t most_by_protection;
    size_t requests;
    bool reached;
} budget;

#define LOAD(field) __atomic_load_n(&budget.field, __ATOMIC_RELAXED)
#define STORE(field, value) __atomic_store_n(&budget.field, (value), __ATOMIC_RELAXED)

struct pages {
    char *start;
    size_t length;
};

static struct pages open_pages(const char *base, size_t slot_size)
{
    uintptr_t start = align_down((uintptr_t)base, root.page_size);
    return (struct pages){(char *)start, (uintptr_t)base + slot_size - start};
}

bool guarded_is_open(const struct span *span, const void *address)
{
    struct pages pages = open_pages(span->base, span->slot_size);
    return !(span->flags & SPAN_PROTECTED) && (uintptr_t)address - (uintptr_t)pages.start < pages.length;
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

static bool budget_allows(size_t bytes, size_t space, bool sample)
{
    if (sample && (bytes > LARGEST_SAMPLE || LOAD(samples) >= SAMPLE_POOL))
        return false;
    /* Samples are too few to matter, and a sandboxed server may not be allowed to ask about its limits. */
    if (!sample && __atomic_fetch_add(&budget.requests, 1, __ATOMIC_RELAXED) % LIMITS_READ_EVERY == 0)
        settings_refresh_address_limit();
    if (!sample && LOAD(most_by_protection) == 0)
        STORE(most_by_protection, mapping_limit() / MAPPING_SHARE);
    if (LOAD(bytes) + bytes <= TUNABLE(guard_budget) && LOAD(space) + space <= most_space() &&
        (sample || LOAD(by_protection) < LOAD(most_by_protection)))
        return true;
    if (!sample)
        STORE(reached, true);
    return false;
}

/* `sign` is 1 for a new block, and -1 for one that is freed. */
static void account(struct span *span, ptrdiff_t sign)
{
    size_t one = (size_t)sign;
    __atomic_fetch_add(&budget.bytes, one * open_pages(span->base, span->slot_size).length, __ATOMIC_RELAXED);
    __atomic_fetch_add(&budget.space, one * span->length, __ATOMIC_RELAXED);
    if (span->flags & SPAN_SAMPLED)
        __atomic_fetch_add(&budget.samples, one, __ATOMIC_RELAXED);
    if (!heap_private(span->heap)->guards_by_advice)
        __atomic_fetch_add(&budget.by_protection, one, __ATOMIC_RELAXED);
}

bool guarded_budget_was_reached(void)
{
    return LOAD(reached);
}

/* Leaves at least a page closed on each side. */
static void place_block(struct span_plan *plan, size_t room, size_t alignment)
{
    size_t page = root.page_size;
    uintptr_t first_page = align_up((uintptr_t)plan->start + page, max_size(alignment, page));
    uintptr_t end = first_page + align_up(max_size(room, 1), page);
    uintptr_t base = settings.guard_before ? first_page : align_down(end - room, alignment);
    plan->base = (char *)base;
    plan->slot_size = end - base;
    plan->lead = min_size(base % page, SINGLE_LEAD_IN);
}

struct span *guarded_take(struct arena *arena, struct call *call, size_t room, size_t alignment, bool sample)
{
    if (room > LONGEST_SPAN || alignment > LONGEST_SPAN)
        return NULL;
    size_t page = root.page_size, bytes = align_up(max_size(room, 1), page);
    alignment = max_size(alignment, settings.guard_alignment);
    struct span_plan plan = {
        .kind = SPAN_GUARDED,
        .flags = span_flags_for(SPAN_GUARDED) | (sample ? SPAN_SAMPLED : 0),
        .length = align_up(max_size(alignment, page) + bytes + page, span_step()),
    };
    if (!budget_allows(bytes, plan.length, sample))
        return NULL;

    struct span_room place;
    struct span *span = NULL;
    arena_lock(arena);
    if (granules_reserve(arena, call, HEAP_GUARDED, &plan, &place)) {
        place_block(&plan, room, alignment);
        struct pages pages = open_pages(plan.base, plan.slot_size);
        if (pages.length == 0 ||
            guard_lift(heap_private(place.heap)->guards_by_advice, pages.start, pages.length)) {
            span = granules_make_span(&place, &plan);
            span_take_single(span);
            account(span, 1);
            arena->issued_bytes += span->slot_size;
        } else {
            granules_cancel(arena, &place, &plan);
        }
    }
    arena_unlock(arena);
    return span;
}

/* Pages that stay open keep their bytes, and must not be used again. */
static void close_span(const struct span *span)
{
    struct heap_private *private = heap_private(span->heap);
    private->guards_failed |= !guard_raise(private->guards_by_advice, span->start, span->length);
}

static void forget_freed(struct arena *arena, struct call *call, size_t kept)
{
    while (arena->empty[HEAP_GUARDED].bytes > kept) {
        struct span *span = arena->empty[HEAP_GUARDED].oldest;
        if (span->flags & SPAN_LIFTED)
            close_span(span);
        granules_dissolve_span(arena, call, span);
    }
}

void guarded_release(struct call *call, const struct block *block, struct origin origin)
{
    struct span *span = block->span;
    struct arena *arena = arenas_by_id(span->heap->arena);
    arena_lock(arena);
    account(span, -1);
    arena->issued_bytes -= span->slot_size;
    span->flags |= SPAN_PROTECTED;
    block_mark_free(block, FREE_RELEASED, origin);
    close_span(span);
    span_give(span, 0);
    arena_add_empty(arena, span);
    size_t kept = span->flags & SPAN_SAMPLED ? FREED_SAMPLES_SPACE : FREED_SPACE;
    forget_freed(arena, call, min_size(kept, most_space() / arenas_count() / 2));
    arena_unlock(arena);
}

void guarded_forget_freed(struct arena *arena, struct call *call)
{
    arena_lock(arena);
    forget_freed(arena, call, 0);
    arena_unlock(arena);
}
