#include "fuzz/heap/program.h"

#include "fuzz/heap/system.h"
#include "libmcheck/api/extras.h"

/* These keep an input to milliseconds. */
#define BUDGET (6 * MIB)
enum { LONGEST_PROGRAM = 1024, MOST_VERIFICATIONS = 8 };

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

static void step(struct actor *actor)
{
    enum { SWITCH_THREAD = 11, END_THREAD, PASS_TIME, PLAN_FAILURES, OWN_STEP, STEPS };
    switch (choose_below(&actor->choices, STEPS)) {
    case SWITCH_THREAD:
        system_switch_thread(&actor->choices);
        break;
    case END_THREAD:
        system_end_thread(&actor->choices);
        break;
    case PASS_TIME:
        system_pass_time(&actor->choices);
        break;
    case PLAN_FAILURES:
        system_plan_failures(&actor->choices);
        break;
    case OWN_STEP:
        hooks->own_step(actor);
        break;
    default:
        model_step(actor);
    }
}

void program_run(const uint8_t *data, size_t size, const struct program_hooks *given_hooks)
{
    static const struct model_rules rules = {.step_budget = BUDGET,
                                             .budget = BUDGET,
                                             .refusals = count_refusals,
                                             .alone = true,
                                             .verify = verify_unless_too_often};
    struct actor actor = {.rules = &rules,
                          .choices = {.bytes = data, .left = min_size(size, LONGEST_PROGRAM)}};
    hooks = given_hooks;
    verifications = 0;
    model_forget_all();
    system_start(&actor.choices);
    report_set_handler(HANDLER_CALLBACK, hooks->on_finding);

    while (actor.choices.left > 0)
        step(&actor);
    hooks->verify();

    model_free_all();
    mcheck_trim(0);
    hooks->verify();
}
