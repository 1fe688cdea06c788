/* The model: turns choices into correct uses of the allocator, and checks every answer against the shadow
 * copy.  Its blocks lie in numbered cells that all threads share, so one frees what another allocated.
 * An actor is a thread's part; a step is one operation or a run of them; an order is a call to be made. */
#pragma once

#include "fuzz/model/calls.h"

enum { CELLS = 4096 };

struct model_rules {
    /* The bytes that one step may make the allocator write, and that an actor may in all. */
    size_t step_budget, budget;
    /* How often the system has refused the allocator something.  A sensible request may fail only if this
     * rises meanwhile.  NULL if it never does. */
    unsigned (*refusals)(void);
    bool alone; /* no other thread runs during a step */
    /* Does the steps that look at the whole heap. */
    void (*verify)(void);
};

/* One thread's part. */
struct actor {
    const struct model_rules *rules;
    struct choices choices;
    size_t spent, spent_in_step;
    bool in_handler; /* of a signal, where contexts may not be used */
};

/* One row of a table of what an actor may do next. */
struct step {
    void (*take)(struct actor *actor);
    unsigned weight;
};

void model_take_one_of(struct actor *actor, const struct step *steps, size_t count);

/* Does one operation, or a run of like ones. */
void model_step(struct actor *actor);

/* One of those steps: it asks for a block of each magnitude. */
void model_sweep_sizes(struct actor *actor);

/* Frees every block, once no other thread is left. */
void model_free_all(void);

/* Forgets them instead, when the heap itself is gone. */
void model_forget_all(void);

/* For those who add steps of their own.  The first gives the caller a cell to itself, or NULL if another
 * thread has it. */
struct shadow_block *model_take_cell(size_t number);
void model_return_cell(struct shadow_block *cell);
size_t model_choose_cell(struct actor *actor);

/* What stood when a request began.  It may fail, or stop short, if either has changed by its end. */
struct outset {
    unsigned era, refusals;
};

struct outset model_outset(const struct actor *actor);

/* Frees, resizes or inspects the cell's block, if it has one. */
void model_use(struct actor *actor, struct shadow_block *cell);

/* These three may leave the cell as it was, for want of memory or budget. */
void model_fill(struct actor *actor, struct shadow_block *cell, const struct order *order);
void model_allocate(struct actor *actor, struct shadow_block *cell);
void model_reallocate(struct actor *actor, struct shadow_block *cell);

/* Each empties the cell.  The last leaves the freeing to the caller. */
void model_free(struct actor *actor, struct shadow_block *cell);
void model_release(struct shadow_block *cell, enum releaser releaser);
void model_let_go(struct shadow_block *cell);
