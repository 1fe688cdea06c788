#include "fuzz/model/groves.h"

#include "fuzz/require.h"

#include <string.h>

enum { GROVES = 3, CONTEXTS = 4, CONTEXT_CELLS = 128 };

struct context_model {
    mcheck_context *handle; /* NULL while there is none */
    struct context_model *parent;
    struct shadow_block cells[CONTEXT_CELLS];
};

static struct grove {
    bool taken;
    struct context_model contexts[CONTEXTS];
} groves[GROVES];

static bool is_within(const struct context_model *context, const struct context_model *top)
{
    while (context && context != top)
        context = context->parent;
    return context && top->handle;
}

static void create(struct actor *actor, struct grove *grove, struct context_model *context)
{
    struct context_model *parent = &CHOOSE_FROM(&actor->choices, grove->contexts);
    context->parent = parent->handle ? parent : NULL;
    context->handle = mcheck_context_create("a name that is longer than any that is kept", parent->handle);
    REQUIRE(context->handle || actor->rules->refusals, "no context could be made");
    if (!context->handle)
        context->parent = NULL;
}

static void clear(struct grove *grove, struct context_model *top, bool delete_top)
{
    mcheck_context *handle = top->handle;
    bool goes[CONTEXTS];
    for (size_t i = 0; i < CONTEXTS; i++)
        goes[i] = is_within(&grove->contexts[i], top);
    for (size_t i = 0; i < CONTEXTS; i++) {
        struct context_model *context = &grove->contexts[i];
        for (size_t cell = 0; goes[i] && cell < CONTEXT_CELLS; cell++)
            model_let_go(&context->cells[cell]);
        if (goes[i] && (context != top || delete_top))
            *context = (struct context_model){0};
    }
    (delete_top ? mcheck_context_delete : mcheck_context_reset)(handle);
}

static void compare_totals(const struct grove *grove, const struct context_model *top)
{
    struct mcheck_context_statistics ours = {0}, theirs;
    for (const struct context_model *context = grove->contexts; context < grove->contexts + CONTEXTS;
         context++) {
        if (!is_within(context, top))
            continue;
        ours.children += context != top;
        for (const struct shadow_block *cell = context->cells; cell < context->cells + CONTEXT_CELLS;
             cell++) {
            ours.blocks += cell->address != NULL;
            ours.requested_bytes += cell->address ? cell->size : 0;
        }
    }
    mcheck_context_get_statistics(top->handle, MCHECK_WITH_DESCENDANTS, &theirs, sizeof theirs);
    REQUIRE(theirs.blocks == ours.blocks && theirs.requested_bytes == ours.requested_bytes &&
                theirs.children == ours.children && theirs.held_bytes >= ours.requested_bytes,
            "%zu bytes in %zu blocks, not %zu in %zu", theirs.requested_bytes, theirs.blocks,
            ours.requested_bytes, ours.blocks);
}

/* Frees `length` cells from `first` on, and perhaps fills them again. */
static void on_a_run(struct actor *actor, struct context_model *context, size_t first, size_t length,
                     bool fill)
{
    struct order order = fill ? choose_order_in(&actor->choices, context->handle) : (struct order){0};
    for (size_t i = 0; i < length; i++) {
        struct shadow_block *cell = &context->cells[(first + i) % CONTEXT_CELLS];
        model_release(cell, BY_FREE);
        if (fill)
            model_fill(actor, cell, &order);
    }
}

static void act(struct actor *actor, struct grove *grove, struct context_model *context)
{
    enum {
        FILL_ONE,
        FILL_A_RUN,
        FILL_ANOTHER_RUN,
        FREE_A_RUN,
        REALLOCATE,
        RESET,
        DELETE,
        COMPARE_TOTALS,
        ACTS
    };
    size_t choice = choose_below(&actor->choices, ACTS), first = choose_below(&actor->choices, CONTEXT_CELLS);
    if (choice == FILL_ONE)
        on_a_run(actor, context, first, 1, true);
    else if (choice <= FREE_A_RUN)
        on_a_run(actor, context, first, choose_below(&actor->choices, CONTEXT_CELLS) + 1,
                 choice != FREE_A_RUN);
    else if (choice == REALLOCATE)
        model_reallocate(actor, &context->cells[first]);
    else if (choice == COMPARE_TOTALS)
        compare_totals(grove, context);
    else
        clear(grove, context, choice == DELETE);
}

static struct context_model *choose_context(struct actor *actor, struct grove *grove)
{
    struct context_model *context = &CHOOSE_FROM(&actor->choices, grove->contexts);
    if (!context->handle)
        create(actor, grove, context);
    return context;
}

void groves_step(struct actor *actor)
{
    enum { MOST_ACTS = 4 };
    struct grove *grove = &CHOOSE_FROM(&actor->choices, groves);
    if (actor->in_handler || __atomic_exchange_n(&grove->taken, true, __ATOMIC_ACQUIRE))
        return;
    struct context_model *context = choose_context(actor, grove);
    for (size_t acts = choose_below(&actor->choices, MOST_ACTS) + 1; acts > 0 && context->handle; acts--)
        act(actor, grove, context);
    __atomic_store_n(&grove->taken, false, __ATOMIC_RELEASE);
}

void groves_delete_all(void)
{
    for (struct grove *grove = groves; grove < groves + GROVES; grove++)
        for (size_t i = 0; i < CONTEXTS; i++)
            clear(grove, &grove->contexts[i], true);
}

void groves_forget_all(void)
{
    memset(groves, 0, sizeof groves);
}

struct shadow_block *groves_choose_cell(struct actor *actor)
{
    struct context_model *context = choose_context(actor, &groves[0]);
    size_t number = choose_below(&actor->choices, CONTEXT_CELLS);
    if (context->handle && !context->cells[number].address)
        on_a_run(actor, context, number, 1, true);
    return &context->cells[number];
}

bool groves_reset_owner(const struct shadow_block *cell)
{
    for (size_t i = 0; i < CONTEXTS; i++) {
        struct context_model *context = &groves[0].contexts[i];
        if ((uintptr_t)cell - (uintptr_t)context->cells < sizeof context->cells) {
            clear(&groves[0], context, false);
            return true;
        }
    }
    return false;
}
