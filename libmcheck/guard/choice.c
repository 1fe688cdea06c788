#include "libmcheck/guard/choice.h"

#include "libmcheck/guard/pool.h"
#include "libmcheck/pages/settings.h"
#include "libmcheck/rt/os/clock.h"
#include "libmcheck/rt/random.h"
#include "libmcheck/rt/unwind/stack_layout.h"

#define LARGEST_CHOSEN MIB

/* All of these count guards, and are scaled by guard_effort.  docs/performance.md has what they find and
 * cost. */
enum {
    FIRST_BLOCKS = 2000,  /* all are guarded */
    FIRST_BUDGET = 10000, /* for any stack */
    RARE_BUDGET = 10000,  /* on top of that, for a stack's first few */
    FIRST_LIVE = 4000,    /* at once */
    FORK_BUDGET = 10000,  /* live guards that fork may copy, all told */
    CHILD_BUDGET = 2000,  /* the least that a forked child has left */
};

enum {
    ALLOCATIONS_PER_GUARD = 256, /* by which the budget, and the number that may be live, grow */
    RARE_GUARDS = 2,
    PAGES_PER_GUARD = 4,    /* of a large block, whose page faults cost as much as a guard */
    HARMLESS_TO_FORK = 100, /* live guards */
    PERCENT = 100,
};

struct choice choice;

static struct {
    uint8_t *guards_by_stack;
    size_t allocations, spent, copied_by_fork;
} budget;

#define LOAD(field) __atomic_load_n(&budget.field, __ATOMIC_RELAXED)
#define ADD(field, value) __atomic_add_fetch(&budget.field, (value), __ATOMIC_RELAXED)

static size_t scaled(size_t guards)
{
    return guards * settings.guard_effort / PERCENT;
}

void choice_start(uint64_t seed)
{
    if (settings.level == LEVEL_FULL && settings.guard_effort > 0)
        budget.guards_by_stack = os_map_internal((size_t)1 << STACK_NUMBER_BITS);
    choice = (struct choice){budget.guards_by_stack, .takes_all = true, .salt = seed};
}

static uint64_t draw_distance(struct chooser *chooser)
{
    return random_below(&chooser->random, 2 * settings.sample_rate - 1);
}

bool choice_samples(struct chooser *chooser, uint64_t allocation)
{
    static uint32_t last_sample; /* relaxed: a race costs one sample more or less */
    if (chooser->next_sample == 0)
        chooser->next_sample = settings.sample_rate > 0 ? allocation + draw_distance(chooser) : UINT64_MAX;
    if (allocation < chooser->next_sample)
        return false;
    chooser->next_sample = allocation + 1 + draw_distance(chooser);
    uint32_t now = clock_milliseconds();
    if (now - __atomic_load_n(&last_sample, __ATOMIC_RELAXED) < settings.sample_spacing)
        return false;
    __atomic_store_n(&last_sample, now, __ATOMIC_RELAXED);
    return true;
}

bool choice_affords(struct chooser *chooser, uint32_t stack, uint64_t allocation, size_t size)
{
    /* Counted even if it is refused, or a busy stack would ask for ever. */
    uint8_t *count = &budget.guards_by_stack[stack], guards = __atomic_load_n(count, __ATOMIC_RELAXED);
    bool is_early = __atomic_load_n(&choice.takes_all, __ATOMIC_RELAXED);
    if (guards < (is_early ? GUARDS_PER_HALVING : UINT8_MAX))
        __atomic_store_n(count, guards + 1, __ATOMIC_RELAXED);

    size_t allocations = ADD(allocations, allocation - chooser->credited);
    chooser->credited = allocation;
    if (is_early && allocations >= scaled(FIRST_BLOCKS))
        __atomic_store_n(&choice.takes_all, false, __ATOMIC_RELAXED);

    size_t more = allocations / ALLOCATIONS_PER_GUARD + (guards < RARE_GUARDS ? RARE_BUDGET : 0);
    size_t cost = 1 + size / root.page_size / PAGES_PER_GUARD;
    if (size > LARGEST_CHOSEN || LOAD(spent) + cost > scaled(FIRST_BUDGET + more) ||
        pool_live_blocks() >= scaled(FIRST_LIVE + more))
        return false;
    ADD(spent, cost);
    return true;
}

void choice_before_fork(void)
{
    size_t live = pool_live_blocks();
    if (!__atomic_load_n(&choice.guards_by_stack, __ATOMIC_RELAXED) || live <= HARMLESS_TO_FORK ||
        ADD(copied_by_fork, live) <= scaled(FORK_BUDGET))
        return;
    __atomic_store_n(&choice.guards_by_stack, NULL, __ATOMIC_RELAXED);
    pool_disarm();
}

void choice_in_forked_child(void)
{
    choice.guards_by_stack = budget.guards_by_stack;
    budget.spent = min_size(budget.spent, scaled(FIRST_BUDGET - CHILD_BUDGET));
    budget.copied_by_fork = 0;
    pool_in_forked_child();
}
