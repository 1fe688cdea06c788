#include "fuzz/model/model.h"

#include "fuzz/model/audit.h"
#include "fuzz/model/groves.h"
#include "fuzz/model/upkeep.h"
#include "fuzz/require.h"
#include "libmcheck/alloc/access.h"
#include "libmcheck/api/malloc.h"
#include "libmcheck/options/options.h"
#include "libmcheck/pages/settings.h"

#include <errno.h>
#include <string.h>

/* Whether this is built under ThreadSanitizer, which sets errno when it looks up a suppression. */
#ifndef WATCHED
#define WATCHED 0
#endif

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
    /* Mostly one of a few, or a step would seldom find what another has left. */
    enum { FAVOURITES = 6, PLACES = 64 };
    size_t byte = choose_byte(&actor->choices), place = excess_over(byte, UINT8_MAX + 1 - PLACES);
    return place > 0 ? place * (CELLS / PLACES) : byte % FAVOURITES;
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
    written |= settings.full_checks || TUNABLE(perturb);
    return (written ? size : min_size(size, FEW_PAGES)) +
           (settings.level == LEVEL_GUARD || settings.sample_rate == 1 ? GUARDED_OVERHEAD : OVERHEAD);
}

struct outset model_outset(const struct actor *actor)
{
    errno = 0;
    return (struct outset){audit_era(), actor->rules->refusals ? actor->rules->refusals() : 0};
}

static void require_excuse(const struct actor *actor, struct outset outset, size_t size, size_t alignment)
{
    REQUIRE(errno == ENOMEM, "errno is %d", errno);
    REQUIRE(max_size(size, alignment) >= ABSURD || options->fail_one_in ||
                model_outset(actor).refusals != outset.refusals,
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
    struct outset outset = model_outset(actor);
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
    struct outset outset = model_outset(actor);
    uint8_t *moved = mcheck_realloc(cell->address, size);
    if (!moved) {
        require_excuse(actor, outset, size, 1);
        shadow_require_contents(cell, cell->address, cell->size);
        shadow_add(cell);
        return;
    }
    shadow_require_contents(cell, moved, min_size(size, cell->size));
    admit(cell, (struct shadow_block){.address = moved, .size = size, .context = cell->context}, 1, outset);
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

static void require_found_at(const struct shadow_block *cell, size_t offset)
{
    struct mcheck_block found;
    mcheck_find_block(cell->address + offset, &found, sizeof found);
    REQUIRE(found.state == MCHECK_BLOCK_LIVE && found.address == cell->address && found.size == cell->size &&
                strcmp(found.context, cell->context ? cell->context : "") == 0,
            "offset %zu of the %zu-byte block at %p is said to be in %zu bytes at %p, of context '%s'",
            offset, cell->size, cell->address, found.size, found.address, found.context);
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
    if (!actor->in_handler)
        require_found_at(cell, min_size(offset, excess_over(cell->size, 1)));
}

void model_use(struct actor *actor, struct shadow_block *cell)
{
    static void (*const uses[])(struct actor *, struct shadow_block *) = {
        model_free, model_free, model_reallocate, model_reallocate, creep, inspect};
    CHOOSE_FROM(&actor->choices, uses)(actor, cell);
}

static void replace_one(struct actor *actor)
{
    struct shadow_block *cell = model_take_cell(model_choose_cell(actor));
    if (!cell)
        return;
    model_release(cell, BY_FREE);
    model_allocate(actor, cell);
    model_return_cell(cell);
}

static void use_one(struct actor *actor)
{
    struct shadow_block *cell = model_take_cell(model_choose_cell(actor));
    if (!cell)
        return;
    if (!cell->address)
        model_allocate(actor, cell);
    model_use(actor, cell);
    model_return_cell(cell);
}

/* Many cells in a row.  Runs are what fill magazines, spans and quarantines, and make a thread busy. */
struct run {
    size_t first, length, stride;
};

static struct run choose_run(struct actor *actor)
{
    size_t first = model_choose_cell(actor);
    return (struct run){.first = first, .length = choose_count(&actor->choices), .stride = 1};
}

static void free_run(struct run run)
{
    for (size_t i = 0; i < run.length; i++) {
        struct shadow_block *cell = model_take_cell(run.first + i * run.stride);
        if (!cell)
            continue;
        model_release(cell, BY_FREE);
        model_return_cell(cell);
    }
}

static void replace_cell(struct actor *actor, size_t number, const struct order *order)
{
    struct shadow_block *cell = model_take_cell(number);
    if (!cell)
        return;
    model_release(cell, BY_FREE);
    model_fill(actor, cell, order);
    model_return_cell(cell);
}

/* With blocks of a few neighbouring sizes, each taking the place of any that was there. */
static void fill_run(struct actor *actor, struct run run)
{
    enum { SIZES = 4, SIZE_STEPS = 16 };
    struct order order = choose_order(&actor->choices);
    size_t size = order.size, size_step = size < ABSURD ? choose_below(&actor->choices, SIZE_STEPS) : 0;
    for (size_t i = 0; i < run.length; i++) {
        order.size = size + i % SIZES * size_step;
        replace_cell(actor, run.first + i * run.stride, &order);
    }
}

static void replace_many(struct actor *actor)
{
    fill_run(actor, choose_run(actor));
}

static void free_many(struct actor *actor)
{
    enum { LONGEST_STRIDE = 4 };
    struct run run = choose_run(actor);
    run.stride += choose_low(&actor->choices, LONGEST_STRIDE);
    free_run(run);
}

/* As when a program goes from one phase to the next: memory that held blocks of one size gets another. */
static void change_phase(struct actor *actor)
{
    struct run run = choose_run(actor);
    fill_run(actor, run);
    free_run(run);
    fill_run(actor, run);
}

/* A block of each magnitude, since small, large and mapped ones each come by a path of their own. */
void model_sweep_sizes(struct actor *actor)
{
    enum { SMALLEST = 16, FACTOR = 4, LARGEST = 4 << 20 };
    size_t number = model_choose_cell(actor);
    struct order order = choose_order(&actor->choices);
    size_t first = SMALLEST + order.size % (FACTOR * SMALLEST - SMALLEST);
    for (order.size = first; order.size < LARGEST; order.size *= FACTOR)
        replace_cell(actor, number++, &order);
}

void model_take_one_of(struct actor *actor, const struct step *steps, size_t count)
{
    size_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += steps[i].weight;
    for (size_t choice = choose_below(&actor->choices, total); choice >= steps->weight; steps++)
        choice -= steps->weight;
    actor->spent_in_step = 0;
    steps->take(actor);
}

void model_step(struct actor *actor)
{
    static const struct step steps[] = {
        {.take = replace_one, .weight = 4},   {.take = use_one, .weight = 8},
        {.take = replace_many, .weight = 2},  {.take = free_many, .weight = 2},
        {.take = change_phase, .weight = 2},  {.take = model_sweep_sizes, .weight = 2},
        {.take = groves_step, .weight = 6},   {.take = upkeep_trim, .weight = 3},
        {.take = upkeep_tune, .weight = 1},   {.take = upkeep_ask_for_totals, .weight = 1},
        {.take = upkeep_verify, .weight = 1},
    };
    model_take_one_of(actor, steps, COUNT_OF(steps));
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
