#include "fuzz/heap/program.h"

#include "fuzz/heap/system.h"
#include "libmcheck/api/extras.h"

/* These, and its budget, keep an input to milliseconds. */
enum { LONGEST_PROGRAM = 1024, MOST_VERIFICATIONS = 4, STEPS_TO_SPEND_ALL = 3 };

static bool failures_are_excused;
static unsigned excuses, verifications;
static const struct program_hooks *hooks;

void program_excuse_failures(bool excused)
{
    failures_are_excused = excused;
}

/* While failures are excused the count rises at each look, as if something had just been refused. */
static unsigned count_refusals(void)
{
    excuses += failures_are_excused;
    return system_refusals() + excuses;
}

static void verify_unless_too_often(void)
{
    if (verifications++ < MOST_VERIFICATIONS)
        hooks->verify();
}

static void take_own_step(struct actor *actor)
{
    hooks->own_step(actor);
}

/* Most steps ask the system for nothing, and failures that were planned could wait for ever. */
static void run_short_of_memory(struct actor *actor)
{
    system_plan_failures(actor);
    model_sweep_sizes(actor);
}

/* Mostly small, which is quick; but some must overflow the quarantine and the caches. */
static struct model_rules choose_rules(struct choices *choices)
{
    static const size_t budgets[] = {MIB, MIB, MIB, MIB, 2 * MIB, 2 * MIB, 4 * MIB, 12 * MIB};
    size_t budget = CHOOSE_FROM(choices, budgets);
    return (struct model_rules){.step_budget = budget / STEPS_TO_SPEND_ALL,
                                .budget = budget,
                                .refusals = count_refusals,
                                .alone = true,
                                .verify = verify_unless_too_often};
}

void program_run(const uint8_t *data, size_t size, const struct program_hooks *given_hooks)
{
    static const struct step steps[] = {
        {.take = model_step, .weight = 22},          {.take = take_own_step, .weight = 3},
        {.take = system_switch_thread, .weight = 2}, {.take = system_end_thread, .weight = 1},
        {.take = system_pass_time, .weight = 2},     {.take = system_plan_failures, .weight = 1},
        {.take = run_short_of_memory, .weight = 1},
    };
    struct actor actor = {.choices = {.bytes = data, .left = min_size(size, LONGEST_PROGRAM)}};
    const struct model_rules rules = choose_rules(&actor.choices);
    actor.rules = &rules;
    bool verifies_before_freeing = !choose_one_in(&actor.choices, 3);
    hooks = given_hooks;
    verifications = 0;
    model_forget_all();
    system_start(&actor.choices);
    report_set_handler(HANDLER_CALLBACK, hooks->on_finding);

    while (actor.choices.left > 0)
        model_take_one_of(&actor, steps, COUNT_OF(steps));
    /* Without this, any damage must come to light as the heap is taken down. */
    if (verifies_before_freeing)
        hooks->verify();

    model_free_all();
    mcheck_trim(0);
    hooks->verify();
}
