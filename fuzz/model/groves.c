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
    struct context_model *parent = &grove->contexts[choose_low(&actor->choices, CONTEXTS)];
    char name[4 * MCHECK_NAME_SIZE];
    snprintf(name, sizeof name, "%td of grove %td, by a name that is too long to be kept whole",
             context - grove->contexts, grove - groves);
    mcheck_context *handle = mcheck_context_create(name, parent->handle);
    REQUIRE(handle || actor->rules->refusals, "no context could be made");
    if (!handle)
        return;
    REQUIRE(strncmp(mcheck_context_name(handle), name, MCHECK_NAME_SIZE - 1) == 0, "its name is '%s'",
            mcheck_context_name(handle));
    context->parent = parent->handle ? parent : NULL;
    context->handle = handle;
}

/* A reset, or a deletion.  Either deletes the contexts below. */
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

static void compare_totals(const struct grove *grove, const struct context_model *top,
                           enum mcheck_scope scope)
{
    struct mcheck_context_statistics ours = {0}, theirs;
    for (size_t i = 0; i < CONTEXTS; i++) {
        const struct context_model *context = &grove->contexts[i];
        bool counts = scope == MCHECK_WITH_DESCENDANTS ? is_within(context, top) : context == top;
        ours.children += context != top && (counts || context->parent == top);
        for (size_t cell = 0; counts && cell < CONTEXT_CELLS; cell++) {
            ours.blocks += context->cells[cell].address != NULL;
            ours.requested_bytes += context->cells[cell].address ? context->cells[cell].size : 0;
        }
    }
    mcheck_context_get_statistics(top->handle, scope, &theirs, sizeof theirs);
    REQUIRE(theirs.blocks == ours.blocks && theirs.requested_bytes == ours.requested_bytes &&
                theirs.children == ours.children && theirs.held_bytes >= ours.requested_bytes,
            "%zu bytes in %zu blocks and %zu children, not %zu in %zu and %zu", theirs.requested_bytes,
            theirs.blocks, theirs.children, ours.requested_bytes, ours.blocks, ours.children);
}

/* Frees `count` cells from `first` on, going round; and with an order fills each again. */
static void replace_cells(struct actor *actor, struct context_model *context, size_t first, size_t count,
                          const struct order *order)
{
    for (size_t i = 0; i < count; i++) {
        struct shadow_block *cell = &context->cells[(first + i) % CONTEXT_CELLS];
        model_release(cell, BY_FREE);
        if (order)
            model_fill(actor, cell, order);
    }
}

static void fill_cells(struct actor *actor, struct context_model *context, size_t first, size_t count)
{
    struct order order = choose_order_in(&actor->choices, context->handle);
    replace_cells(actor, context, first, count, &order);
}

/* A cell of the context, with a block in it if one can be had. */
static struct shadow_block *choose_cell(struct actor *actor, struct context_model *context)
{
    size_t number = choose_low(&actor->choices, CONTEXT_CELLS);
    if (context->handle && !context->cells[number].address)
        fill_cells(actor, context, number, 1);
    return &context->cells[number];
}

/* As a server does for each request.  Only after resets do spans come round again, and the hot path open. */
static void serve_requests(struct actor *actor, struct grove *grove, struct context_model *context)
{
    enum { REQUESTS = 4 };
    size_t count = min_size(choose_count(&actor->choices), CONTEXT_CELLS);
    struct order order = choose_order_in(&actor->choices, context->handle);
    for (size_t request = 0; request < REQUESTS; request++) {
        clear(grove, context, false);
        replace_cells(actor, context, 0, count, &order);
    }
}

static void act(struct actor *actor, struct grove *grove, struct context_model *context)
{
    enum act { FILL, FREE, USE, SERVE, RESET, DELETE, COUNT };
    static const enum act acts[] = {FILL, FILL, FILL, FREE, USE, USE, SERVE, RESET, DELETE, COUNT};
    struct choices *choices = &actor->choices;
    enum act act = CHOOSE_FROM(choices, acts);
    size_t first = act == FILL || act == FREE ? choose_low(choices, CONTEXT_CELLS) : 0;
    switch (act) {
    case FILL:
        fill_cells(actor, context, first, choose_count(choices));
        break;
    case FREE:
        replace_cells(actor, context, first, choose_count(choices), NULL);
        break;
    case USE:
        model_use(actor, choose_cell(actor, context));
        break;
    case SERVE:
        serve_requests(actor, grove, context);
        break;
    case RESET:
    case DELETE:
        clear(grove, context, act == DELETE);
        break;
    case COUNT:
        compare_totals(grove, context,
                       choose_one_in(choices, 2) ? MCHECK_CONTEXT_ALONE : MCHECK_WITH_DESCENDANTS);
    }
}

static struct context_model *choose_context(struct actor *actor, struct grove *grove)
{
    struct context_model *context = &grove->contexts[choose_low(&actor->choices, CONTEXTS)];
    if (!context->handle)
        create(actor, grove, context);
    return context;
}

void groves_step(struct actor *actor)
{
    enum { MOST_ACTS = 3 };
    struct grove *grove = &groves[choose_low(&actor->choices, GROVES)];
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
    return choose_cell(actor, choose_context(actor, &groves[choose_low(&actor->choices, GROVES)]));
}

bool groves_reset_owner(const struct shadow_block *cell)
{
    for (struct grove *grove = groves; grove < groves + GROVES; grove++) {
        for (struct context_model *context = grove->contexts; context < grove->contexts + CONTEXTS;
             context++) {
            if ((uintptr_t)cell - (uintptr_t)context->cells < sizeof context->cells) {
                clear(grove, context, false);
                return true;
            }
        }
    }
    return false;
}
