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
    actor->spent_in_step = 0;
    hooks->own_step(actor);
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
        {model_step, 22},      {take_own_step, 3},        {system_switch_thread, 2},
        {system_pass_time, 2}, {system_plan_failures, 2}, {system_end_thread, 1},
    };
    struct actor actor = {.choices = {.bytes = data, .left = min_size(size, LONGEST_PROGRAM)}};
    const struct model_rules rules = choose_rules(&actor.choices);
    actor.rules = &rules;
    hooks = given_hooks;
    verifications = 0;
    model_forget_all();
    system_start(&actor.choices);
    report_set_handler(HANDLER_CALLBACK, hooks->on_finding);

    while (actor.choices.left > 0)
        model_take_one_of(&actor, steps, COUNT_OF(steps));
    hooks->verify();

    model_free_all();
    mcheck_trim(0);
    hooks->verify();
}
