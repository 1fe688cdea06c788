#include "fuzz/model/model.h"

#include "fuzz/model/audit.h"
#include "fuzz/model/groves.h"
#include "fuzz/require.h"
#include "libmcheck/api/extras.h"
#include "libmcheck/api/malloc.h"
#include "libmcheck/heap/access.h"
#include "libmcheck/heap/settings.h"
#include "libmcheck/heap/statistics.h"
#include "libmcheck/process/options.h"

#include <errno.h>
#include <limits.h>
#include <string.h>

/* By ThreadSanitizer, which sets errno when it looks up a suppression. */
#ifndef WATCHED
#define WATCHED 0
#endif

enum { LONGEST_RUN = 512, CELL_STEP = CELLS / 256 };

static struct shadow_block cells[CELLS];
static bool taken[CELLS];

struct shadow_block *model_take_cell(size_t number)
{
    number %= CELLS;
    return __atomic_exchange_n(&taken[number], true, __ATOMIC_ACQUIRE) ? NULL : &cells[number];
}

void model_return_cell(struct shadow_block *cell)
{
    __atomic_store_n(&taken[cell - cells], false, __ATOMIC_RELEASE);
}

size_t model_choose_cell(struct actor *actor)
{
    return choose_byte(&actor->choices) * (size_t)CELL_STEP;
}

static bool afford(struct actor *actor, size_t cost)
{
    if (actor->spent_in_step + cost > actor->rules->step_budget || actor->spent + cost > actor->rules->budget)
        return false;
    actor->spent_in_step += cost;
    actor->spent += cost;
    return true;
}

/* Roughly the bytes that the allocator will write for a block, now or when it is freed. */
static size_t cost_of(size_t size, bool written)
{
    enum { OVERHEAD = 128, GUARDED_OVERHEAD = 16 << 10, FEW_PAGES = 16 << 10 };
    if (size >= ABSURD)
        return OVERHEAD;
    written |= settings.thorough || TUNABLE(perturb);
    return (written ? size : min_size(size, FEW_PAGES)) +
           (settings.level == LEVEL_GUARD || settings.sample_rate == 1 ? GUARDED_OVERHEAD : OVERHEAD);
}

/* What stood when a request began. */
struct outset {
    unsigned era, refusals;
};

static struct outset outset_now(const struct actor *actor)
{
    errno = 0;
    return (struct outset){audit_era(), actor->rules->refusals ? actor->rules->refusals() : 0};
}

static void require_excuse(const struct actor *actor, struct outset outset, size_t size, size_t alignment)
{
    REQUIRE(errno == ENOMEM, "errno is %d", errno);
    REQUIRE(max_size(size, alignment) >= ABSURD || options->fail_one_in ||
                outset_now(actor).refusals != outset.refusals,
            "a request for %zu bytes at an alignment of %zu failed for no reason", size, alignment);
}

static void admit(struct shadow_block *cell, struct shadow_block block, size_t alignment,
                  struct outset outset)
{
    alignment = max_size(alignment, min_size(settings.guard_alignment, MIN_ALIGNMENT));
    REQUIRE(is_aligned((uintptr_t)block.address, alignment), "%p and %zu", block.address, alignment);
    REQUIRE(mcheck_usable_size(block.address) == block.size, "%zu bytes at %p", block.size, block.address);
    audit_require_healthy(block.address, outset.era);
    block.tag = (uint8_t)(cell->tag + (uintptr_t)block.address / MIN_ALIGNMENT * 2 + 1);
    *cell = block;
    shadow_add(cell);
    shadow_fill(cell);
}

void model_fill(struct actor *actor, struct shadow_block *cell, const struct order *order)
{
    if (!afford(actor, cost_of(order->size, order->allocator == BY_CALLOC)))
        return;
    struct outset outset = outset_now(actor);
    struct shadow_block block = call_allocator(order);
    if (!block.address) {
        require_excuse(actor, outset, order->size, order->alignment);
        return;
    }
    REQUIRE(order->size < ABSURD, "%zu bytes were granted", order->size);
    if (order->allocator == BY_CALLOC)
        shadow_require_zero(&block);
    admit(cell, block, order->alignment, outset);
}

void model_allocate(struct actor *actor, struct shadow_block *cell)
{
    struct order order = choose_order(&actor->choices);
    if (!cell->address)
        model_fill(actor, cell, &order);
}

static void resize(struct actor *actor, struct shadow_block *cell, size_t size)
{
    if (!cell->address || cell->family != FAMILY_MALLOC || size == 0 ||
        !afford(actor, cost_of(size, false) + min_size(size, cell->size)))
        return;
    shadow_require_contents(cell, cell->address, cell->size);
    shadow_remove(cell);
    struct outset outset = outset_now(actor);
    uint8_t *moved = mcheck_realloc(cell->address, size);
    if (!moved) {
        require_excuse(actor, outset, size, 1);
        shadow_require_contents(cell, cell->address, cell->size);
        shadow_add(cell);
        return;
    }
    shadow_require_contents(cell, moved, min_size(size, cell->size));
    admit(cell, (struct shadow_block){.address = moved, .size = size}, 1, outset);
}

void model_reallocate(struct actor *actor, struct shadow_block *cell)
{
    resize(actor, cell, choose_size(&actor->choices));
}

void model_let_go(struct shadow_block *cell)
{
    if (!cell->address)
        return;
    shadow_require_contents(cell, cell->address, cell->size);
    shadow_remove(cell);
    cell->address = NULL;
}

void model_release(struct shadow_block *cell, enum releaser releaser)
{
    struct shadow_block block = *cell;
    if (!block.address)
        return;
    model_let_go(cell);
    errno = EILSEQ;
    call_releaser(releaser, block.address, block.size, block.family);
    REQUIRE(errno == EILSEQ || WATCHED, "free set errno to %d", errno);
}

void model_free(struct actor *actor, struct shadow_block *cell)
{
    model_release(cell, choose_below(&actor->choices, RELEASERS));
}

static void replace(struct actor *actor, struct shadow_block *cell)
{
    model_release(cell, BY_FREE);
    model_allocate(actor, cell);
}

/* Grows or shrinks by a little, several times, as a string buffer does. */
static void creep(struct actor *actor, struct shadow_block *cell)
{
    enum { MOST_TIMES = 8, SHARES = 512 };
    int8_t step = (int8_t)choose_byte(&actor->choices);
    for (size_t times = choose_below(&actor->choices, MOST_TIMES) + 1; times > 0; times--) {
        size_t change = (size_t)abs(step) * (cell->size / SHARES + 1);
        resize(actor, cell, step < 0 ? excess_over(cell->size, change) : cell->size + change);
    }
}

static void inspect(struct actor *actor, struct shadow_block *cell)
{
    size_t offset = cell->size * choose_byte(&actor->choices) / UINT8_MAX;
    if (!cell->address)
        return;
    shadow_require_contents(cell, cell->address, cell->size);
    REQUIRE(mcheck_usable_size(cell->address) == cell->size, "%zu bytes at %p", cell->size, cell->address);
    /* The page map does not hold the far end of a huge block, where any access is allowed. */
    size_t room = access_room(cell->address + offset);
    REQUIRE(room == cell->size - offset || (room == SIZE_MAX && (offset == cell->size || offset > 128 * MIB)),
            "%zu bytes of room at offset %zu of %zu", room, offset, cell->size);
}

static void on_one_cell(struct actor *actor, void (*act)(struct actor *, struct shadow_block *))
{
    struct shadow_block *cell = model_take_cell(model_choose_cell(actor));
    if (cell) {
        act(actor, cell);
        model_return_cell(cell);
    }
}

/* Frees a run of cells, or every few, and with an order fills them again.  Runs are what fill magazines,
 * spans and quarantines, and what make a thread busy. */
static void on_a_run(struct actor *actor, const struct order *order)
{
    enum { LONGEST_STRIDE = 4, SIZE_STEPS = 32 };
    size_t number = model_choose_cell(actor);
    size_t length = (choose_byte(&actor->choices) + 1u) * LONGEST_RUN / (UINT8_MAX + 1);
    size_t stride = order ? 1 : choose_below(&actor->choices, LONGEST_STRIDE) + 1;
    size_t size_step = order && order->size < ABSURD ? choose_below(&actor->choices, SIZE_STEPS) / 2 : 0;
    for (size_t i = 0; i < length; i++) {
        struct shadow_block *cell = model_take_cell(number + i * stride);
        if (!cell)
            continue;
        model_release(cell, BY_FREE);
        if (order)
            model_fill(
                actor, cell,
                &(struct order){order->allocator, order->size + i % 4 * size_step, order->alignment, NULL});
        model_return_cell(cell);
    }
}

static void tune(struct choices *choices)
{
    static const int parameters[] = {M_TRIM_THRESHOLD, M_TOP_PAD, M_MMAP_THRESHOLD, M_MMAP_MAX,
                                     M_ARENA_MAX,      M_PERTURB, M_MXFAST};
    static const int values[] = {0,           1,         2,         -1,      -2,       4095,    GRANULE,
                                 GRANULE + 1, 128 << 10, 256 << 10, 1 << 20, 32 << 20, INT_MAX, INT_MIN};
    int parameter = CHOOSE_FROM(choices, parameters);
    mcheck_mallopt(parameter, CHOOSE_FROM(choices, values));
}

static void trim(struct actor *actor)
{
    size_t pad = choose_byte(&actor->choices) % 2 ? choose_size(&actor->choices) : 0;
    struct heap_statistics before;
    statistics_of_heap(&before);
    bool gave = mcheck_trim(pad);
    if (actor->rules->alone && before.mapped.cached_blocks == 0)
        REQUIRE(!gave || pad < before.arenas.held, "%zu bytes were to stay, of %zu", pad, before.arenas.held);
}

static void ask_for_totals(void)
{
    struct heap_information totals = mcheck_mallinfo2();
    REQUIRE(totals.uordblks <= totals.arena && totals.uordblks + totals.fordblks == totals.arena,
            "%zu used and %zu free, of %zu", totals.uordblks, totals.fordblks, totals.arena);
}

static void do_something_rare(struct actor *actor)
{
    switch (choose_below(&actor->choices, 4)) {
    case 0:
        tune(&actor->choices);
        break;
    case 1:
        trim(actor);
        break;
    case 2:
        ask_for_totals();
        break;
    default:
        actor->rules->verify();
    }
}

void model_step(struct actor *actor)
{
    static void (*const acts[])(struct actor *, struct shadow_block *) = {
        replace,          replace,          replace, model_free, model_free, model_free,
        model_reallocate, model_reallocate, creep,   creep,      inspect};
    enum { USE_CONTEXTS = COUNT_OF(acts), FILL_A_RUN = USE_CONTEXTS + 2, FREE_A_RUN, RARE, STEPS };
    actor->spent_in_step = 0;
    size_t step = choose_below(&actor->choices, STEPS);
    if (step == FILL_A_RUN)
        on_a_run(actor, (struct order[]){choose_order(&actor->choices)});
    else if (step == FREE_A_RUN)
        on_a_run(actor, NULL);
    else if (step == RARE)
        do_something_rare(actor);
    else if (step >= USE_CONTEXTS)
        groves_step(actor);
    else
        on_one_cell(actor, acts[step]);
}

void model_free_all(void)
{
    groves_delete_all();
    for (size_t number = 0; number < CELLS; number++)
        model_release(&cells[number], BY_FREE);
}

void model_forget_all(void)
{
    memset(cells, 0, sizeof cells);
    groves_forget_all();
    shadow_forget_all();
    audit_forget_findings();
}
