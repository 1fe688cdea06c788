#include "libmcheck/deep/experiment.h"

#include "libmcheck/deep/blame.h"
#include "libmcheck/deep/observe.h"
#include "libmcheck/deep/origins.h"
#include "libmcheck/deep/stream_writes.h"
#include "libmcheck/deep/watch.h"
#include "libmcheck/guard/pool.h"
#include "libmcheck/options/options.h"
#include "libmcheck/rt/os/os_shared_file.h"
#include "libmcheck/rt/random.h"
#include "libmcheck/rt/text/text.h"

#include <string.h>

/* Past the plan's guards, a stack's nth block has a chance of about n0/n, where n0 is this part of them. */
enum { GUARDS_PER_STACKS_FIRST = 256 };

/* When the pool fills up, what is left is kept for stacks that have fewer live blocks in it than this. */
enum { LIVE_WHEN_CROWDED = 16 };

/* A program may never touch most of a huge block, so what lies past its start is filled within a budget. */
#define ALWAYS_FILLED MIB
#define FILL_BUDGET (256 * MIB)

enum { RUNAWAY_STATUS = 125 };

bool experiment_is_active;

static struct experiment *experiment;
/* Relaxed, like every atomic here: they are counts, or the runner reads them when the run is over. */
static size_t guards_placed, fill_spent;

static struct experiment *map_experiment(void)
{
    static char buffer[PATH_MAX + sizeof "/" EXPERIMENT_FILE];
    struct text path = TEXT_IN(buffer);
    text_format(&path, "%s/" EXPERIMENT_FILE, options->journal);
    struct experiment *shared = os_map_shared(text_string(&path), sizeof *shared);
    return shared && os_protect(shared, align_up(sizeof *shared, root.page_size), PROT_READ | PROT_WRITE)
               ? shared
               : NULL;
}

static void fall_short(enum shortfall shortfall)
{
    if (!(__atomic_load_n(&experiment->outcome.shortfalls, __ATOMIC_RELAXED) & shortfall))
        __atomic_fetch_or(&experiment->outcome.shortfalls, shortfall, __ATOMIC_RELAXED);
}

void experiment_start(void)
{
    if (options->experiment)
        experiment = map_experiment();
    else if (options->watch_stack && (experiment = os_map_internal(sizeof *experiment)))
        experiment->plan.includes_system = true;
    if (!experiment || !origins_start(&experiment->plan))
        return;
    if ((options->watch_stack || experiment->plan.watched.count > 0) && !watch_start())
        fall_short(SHORT_OF_WATCH);
    observe_start(experiment);
    stream_writes_listen(experiment_sent);
    experiment_is_active = true;
}

void experiment_after_fork(void)
{
    observe_after_fork();
    watch_after_fork();
}

static bool has_watched_byte(const struct treatment *treatment)
{
    return treatment->origin->stack == options->watch_stack &&
           (options->watch_block == 0 || options->watch_block == treatment->number);
}

static bool has_watched_end(const struct treatment *treatment, size_t size)
{
    const struct suspect_list *list = &experiment->plan.watched;
    for (size_t i = 0; i < min_size(list->count, MOST_LISTED); i++)
        if (list->suspects[i].stack == treatment->origin->stack && list->suspects[i].size == size)
            return true;
    return false;
}

static bool affords_guard(const struct origin_record *origin, uint64_t number)
{
    if (__atomic_load_n(&origin->live_guards, __ATOMIC_RELAXED) >= LIVE_WHEN_CROWDED && pool_is_crowded())
        return false;
    uint64_t for_all = experiment->plan.guards, draw = origin->stack + number;
    return __atomic_fetch_add(&guards_placed, 1, __ATOMIC_RELAXED) < for_all ||
           random_below(&draw, number) < for_all / GUARDS_PER_STACKS_FIRST;
}

/* Returns the offset of a byte that was watched in the block, or NO_OFFSET. */
static size_t forget(void *block)
{
    origins_count_guard(block, -1);
    return watch_remove(block);
}

struct treatment experiment_choose(const struct caller *caller, size_t size, void *old)
{
    const struct plan *plan = &experiment->plan;
    struct origin_record *origin = origins_find(caller);
    struct treatment treatment = {.alignment = MIN_ALIGNMENT,
                                  .carried_offset = old ? forget(old) : NO_OFFSET};
    if (!origin->is_included)
        return treatment;
    /* A request that is sure to fail takes no memory. */
    if (observe_allocation(origin->stack, size < (size_t)1 << 40 ? size : 0) > plan->most_bytes &&
        plan->most_bytes)
        os_exit(RUNAWAY_STATUS);
    treatment.origin = origin;
    treatment.number = __atomic_add_fetch(&origin->blocks, 1, __ATOMIC_RELAXED);
    treatment.guarded = (plan->guards && affords_guard(origin, treatment.number)) ||
                        has_watched_byte(&treatment) || has_watched_end(&treatment, size) ||
                        treatment.carried_offset != NO_OFFSET;
    if (plan->guards && !origin->is_exempt)
        treatment.alignment = plan->alignment;
    return treatment;
}

static void raise_to(uint64_t *most, uint64_t value)
{
    uint64_t seen = __atomic_load_n(most, __ATOMIC_RELAXED);
    while (seen < value &&
           !__atomic_compare_exchange_n(most, &seen, value, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        ;
}

/* How many of the block's first bytes rank below the plan's limit. */
static size_t bytes_below_limit(const struct treatment *treatment, const char *block, size_t size)
{
    const struct byte_rank *limit = &experiment->plan.limit;
    if (treatment->origin->stack != limit->stack)
        return treatment->origin->stack < limit->stack && !treatment->origin->is_settled ? size : 0;
    struct outcome *outcome = &experiment->outcome;
    raise_to(&outcome->largest, size);
    raise_to(&outcome->most_blocks, treatment->number);
    if (size > limit->offset && treatment->number < limit->block) {
        outcome->block_address = (uintptr_t)block;
        outcome->block_size = size;
    }
    return limit->offset + (treatment->number < limit->block);
}

static void fill(const struct treatment *treatment, char *block, size_t written, size_t size)
{
    bool is_watched = has_watched_byte(treatment);
    size_t border = is_watched ? options->watch_end : bytes_below_limit(treatment, block, size);
    size_t costly = excess_over(size - written, ALWAYS_FILLED);
    if (costly && __atomic_add_fetch(&fill_spent, costly, __ATOMIC_RELAXED) > FILL_BUDGET) {
        __atomic_sub_fetch(&fill_spent, costly, __ATOMIC_RELAXED);
        size -= costly;
        fall_short(SHORT_OF_FILL);
    }
    border = min_size(max_size(border, written), size);
    memset(block + written, is_watched ? WATCHED_FILL : experiment->plan.fill, border - written);
    memset(block + border, 0, size - border);
}

void experiment_treat(const struct treatment *treatment, char *block, size_t written, size_t size)
{
    bool is_guarded = origins_count_guard(block, 1);
    if (!treatment->origin)
        return;
    if (written < size)
        fill(treatment, block, written, size);
    if (experiment->plan.guards && !is_guarded)
        fall_short(SHORT_OF_GUARDS);
    if (treatment->carried_offset != NO_OFFSET)
        watch_byte(block, size, treatment->carried_offset);
    else if (has_watched_byte(treatment) && options->watch_offset >= written)
        watch_byte(block, size, options->watch_offset);
    else if (has_watched_end(treatment, size))
        watch_end(block, size, treatment->origin->stack, &experiment->plan.watched);
}

void experiment_before_free(void *block)
{
    forget(block);
}

void experiment_note_finding(uintptr_t address)
{
    blame_address(&experiment->outcome, address);
}

bool experiment_takes_signal(const siginfo_t *info, ucontext_t *context)
{
    if (watch_takes_signal(info, context))
        return true;
    blame_signal(&experiment->outcome, info, context);
    return false;
}

void experiment_sent(const void *bytes, size_t length, const char *function, const struct caller *caller)
{
    watch_sent(bytes, length, function, caller);
    observe_output(bytes, length);
}

void experiment_exit(int status)
{
    watch_remove_all();
    observe_exit(status);
}
