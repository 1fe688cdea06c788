#include "cli/run/fail_each.h"

#include "cli/base/progress.h"
#include "cli/base/units.h"
#include "cli/run/trial.h"

#include <inttypes.h>
#include <signal.h>
#include <string.h>

/* The series of runs, each with one allocation made to fail. */
struct injections {
    struct runner *runner;
    GPtrArray *findings;
    GPtrArray *stacks;  /* struct allocating_stack */
    GPtrArray *options; /* for each */
    struct progress progress;
    uint64_t tried, failed;
};

/* The signal that a status stands for, if that is a crash, or else 0. */
static int crash_signal_in(int status)
{
    static const int signals[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGABRT};
    for (size_t i = 0; i < G_N_ELEMENTS(signals); i++)
        if (status == SIGNAL_STATUS_BASE + signals[i])
            return signals[i];
    return 0;
}

static void gather(const struct injections *injections, const struct trial *trial,
                   struct resolved_finding *finding)
{
    const struct allocating_stack *stack = injections->stacks->pdata[trial->index];
    finding->failed_at = runner_resolve_stack(injections->runner, &stack->frames);
    g_ptr_array_set_size(finding->commands, 0);
    g_ptr_array_add(finding->commands,
                    runner_repeating_command(injections->runner, injections->options->pdata[trial->index]));
    g_ptr_array_add(injections->findings, finding);
}

static struct resolved_finding *new_reaction(const struct trial *trial, enum reaction reaction)
{
    struct resolved_finding *finding = resolved_finding_new(&(struct finding){0}, NULL, NULL);
    finding->reaction = reaction;
    finding->process = trial->ledger->injected_in;
    return finding;
}

static void record_outcome(const struct trial *trial, void *context)
{
    struct injections *injections = context;
    const struct runner *runner = injections->runner;
    const struct ledger *ledger = trial->ledger;
    progress_update(&injections->progress, ++injections->tried);
    if (!ledger->injected_in)
        return;
    injections->failed++;

    bool halted = false;
    for (unsigned i = 0; i < ledger->findings->len; i++) {
        const struct resolved_finding *finding = ledger->findings->pdata[i];
        halted |= finding->facts.kind != FINDING_LEAK && !runner->settings->keep_going;
        gather(injections, trial, runner_resolve(runner, finding));
    }
    const struct crash *death = endings_crash_after_injection(ledger->endings);
    int signal = death ? death->signal : crash_signal_in(trial->status);
    if (signal && !(signal == SIGABRT && halted)) {
        struct resolved_finding *crash = new_reaction(trial, REACTION_CRASH);
        if (death)
            crash->stack = runner_resolve_stack(runner, &death->stack);
        resolved_finding_note(crash, "It died of signal %d (%s).", signal, strsignal(signal));
        gather(injections, trial, crash);
    } else if (trial->timed_out) {
        struct resolved_finding *hang = new_reaction(trial, REACTION_HANG);
        resolved_finding_note(hang, "It was killed after %.1f s; --timeout sets that limit.",
                              (double)runner->time_limit / G_TIME_SPAN_SECOND);
        gather(injections, trial, hang);
    }
}

/* The shell and make are not what is being tested, but a system tool that runs alone is. */
static GPtrArray *choose_stacks(const struct ledger *first)
{
    GPtrArray *chosen = g_ptr_array_new();
    for (unsigned i = 0; i < first->stacks->len; i++)
        if (!((const struct allocating_stack *)first->stacks->pdata[i])->is_system)
            g_ptr_array_add(chosen, first->stacks->pdata[i]);
    if (chosen->len == 0 && census_checked(first->census) == 1)
        g_ptr_array_extend(chosen, first->stacks, NULL, NULL);
    return chosen;
}

bool fail_each(struct runner *runner, const struct ledger *first, int first_status, GPtrArray *findings,
               uint64_t *failed)
{
    if (crash_signal_in(first_status)) {
        runner_notice(runner, "no allocation was made to fail, since the command crashes as it is");
        return false;
    }
    g_autoptr(GPtrArray) stacks = choose_stacks(first);
    g_autoptr(GPtrArray) options = g_ptr_array_new_with_free_func(g_free);
    for (unsigned i = 0; i < stacks->len; i++) {
        const struct allocating_stack *stack = stacks->pdata[i];
        g_ptr_array_add(options, g_strdup_printf("fail_stack=0x%" PRIx64, stack->fingerprint));
    }
    struct injections injections = {runner, findings, stacks, options,
                                    .progress = progress_start("Failing each allocation", stacks->len)};
    bool finished =
        trials_run(runner, (const char *const *)options->pdata, options->len, record_outcome, &injections);
    progress_finish(&injections.progress);
    if (injections.failed < stacks->len)
        runner_notice(runner, "%s of %s allocating stacks were not made to fail: %s",
                      human_count(stacks->len - injections.failed).text, human_count(stacks->len).text,
                      finished ? "they did not come up again" : "the series was cut short");
    *failed = injections.failed;
    return finished;
}
