#include "cli/run/run.h"

#include "cli/base/preload.h"
#include "cli/base/shell.h"
#include "cli/run/deep/deep.h"
#include "cli/run/fail_each.h"
#include "cli/run/first_run.h"
#include "cli/run/hunt.h"
#include "cli/run/suppressions.h"
#include "cli/run/unchecked.h"

#include <string.h>

/* A later run gets this many times the first one's time, and this much more. */
enum { TIME_LIMIT_FACTOR = 10 };
#define TIME_LIMIT_MARGIN (5 * G_TIME_SPAN_SECOND)

static void copy_sentences(GPtrArray *into, const GPtrArray *sentences)
{
    for (unsigned i = 0; i < sentences->len; i++)
        g_ptr_array_add(into, g_strdup(sentences->pdata[i]));
}

/* For the command that repeats a finding of --fail-each. */
static char *describe_crash(const struct runner *runner, const struct crash *crash)
{
    AUTO_CALL_STACK stack = runner_resolve_stack(runner, &crash->stack);
    const struct frame *frame = call_stack_own_frame(&stack);
    return g_strdup_printf("after an allocation was made to fail, a process died of signal %d (%s) in %s",
                           crash->signal, strsignal(crash->signal),
                           frame ? frame_name(frame) : "unknown code");
}

static GPtrArray *list_notices(const struct runner *runner, const struct first_run *run)
{
    GPtrArray *notices = g_ptr_array_new_with_free_func(g_free);
    copy_sentences(notices, run->ledger->notices);
    copy_sentences(notices, symbols_problems(runner->symbols));
    copy_sentences(notices, runner->notices);
    if (runner->stop_signal)
        g_ptr_array_add(notices, g_strdup_printf("interrupted by signal %d (%s)%s", runner->stop_signal,
                                                 strsignal(runner->stop_signal),
                                                 run->status < 0 ? "; the command is still running" : ""));
    else if (run->signal && !signal_is_crash(run->signal))
        g_ptr_array_add(notices, g_strconcat("the command was ended by ", signal_name(run->signal), NULL));
    const struct crash *injected = endings_crash_after_injection(run->ledger->endings);
    if (injected)
        g_ptr_array_add(notices, describe_crash(runner, injected));
    if (run->left_running)
        g_ptr_array_add(notices,
                        g_strdup("the command left processes running; what they find from now on goes "
                                 "to their own stderr (--linger waits longer)"));
    if (run->ledger->loss)
        g_ptr_array_add(notices, g_strconcat("a process could not write to the file that gathers reports: ",
                                             g_strerror(run->ledger->loss), NULL));
    if (run->ledger->damaged)
        g_ptr_array_add(
            notices, g_strdup("some reports may be lost: the file that gathers them was damaged or removed"));
    return notices;
}

static struct resolved_finding *resolve_crash(const struct runner *runner, const struct crash *crash)
{
    struct resolved_finding *finding = crash_to_finding(crash);
    call_stack_clear(&finding->stack);
    finding->stack = runner_resolve_stack(runner, &crash->stack);
    return finding;
}

static const char *find_failure(const struct runner *runner, const struct ledger *ledger)
{
    if (census_checked(ledger->census) == 0)
        return "no process was checked";
    if (ledger->loss)
        return "some reports were lost";
    if (endings_lack_any_leak_check(ledger->endings))
        return "no process was checked for leaks";
    return runner->has_failed ? "not all that was asked for was done" : NULL;
}

static struct run_result *gather_result(struct runner *runner, const struct first_run *run)
{
    const struct run_settings *settings = runner->settings;
    const struct ledger *ledger = run->ledger;
    g_autofree char *program = g_find_program_in_path(settings->argv[0]);
    struct run_result *result = g_new(struct run_result, 1);
    *result = (struct run_result){
        .command = shell_join((const char *const *)settings->argv),
        .program = g_intern_string(program ? program : settings->argv[0]),
        .exit_status = run->status,
        .processes = census_checked(ledger->census),
        .unchecked = unchecked_list(ledger->census),
        .skipped_checks = endings_skipped_checks(ledger->endings),
        .crashes = finding_list_new(),
        .crashes_are_findings = settings->crashes,
        .suppressions = settings->suppressions,
        .system_leaks = ledger->system_leaks,
        .checked_only_system_tools = !census_has_own_program(ledger->census),
    };
    g_autoptr(GPtrArray) findings = finding_list_new();
    for (unsigned i = 0; i < ledger->findings->len; i++)
        g_ptr_array_add(findings, runner_resolve(runner, ledger->findings->pdata[i]));
    g_autoptr(GArray) crashes = endings_crashes(ledger->endings);
    for (unsigned i = 0; i < crashes->len; i++) {
        const struct crash *crash = &g_array_index(crashes, struct crash, i);
        g_ptr_array_add(result->crashes, resolve_crash(runner, crash));
        if (settings->crashes)
            g_ptr_array_add(findings, resolve_crash(runner, crash));
    }
    bool tried_all =
        !settings->deep || (result->processes > 0 && deep_search(runner, ledger, run->status, findings));
    tried_all &=
        !settings->fail_each || fail_each(runner, ledger, run->status, findings, &result->failed_stacks);
    struct sorted_findings sorted = suppressions_sort_out(settings->suppressions, findings, runner->notices);
    if (settings->hunt) {
        hunt_findings(runner, sorted.reported);
        suppressions_sort_again(settings->suppressions, sorted);
    } else {
        hunt_offer(settings, sorted.reported);
    }
    /* Suppressing a bug does not keep its process alive, so the death is told as any other. */
    g_autoptr(GArray) untold = endings_crashes_from(ledger->endings, sorted.suppressed);
    for (unsigned i = 0; i < untold->len; i++)
        g_ptr_array_add(result->crashes, resolve_crash(runner, &g_array_index(untold, struct crash, i)));
    result->findings = sorted.reported;
    result->suppressed = sorted.suppressed;
    result->notices = list_notices(runner, run);
    result->failure = find_failure(runner, ledger);
    result->complete = tried_all && !result->failure && result->unchecked->len == 0 &&
                       result->skipped_checks->len == 0 && !runner->stop_signal && !runner->is_out_of_time &&
                       !run->left_running && !ledger->damaged;
    return result;
}

static void report_stall(struct runner *runner, const struct first_run *run)
{
    /* With a stop signal set, gather_result starts no later run. */
    g_autoptr(GPtrArray) notices = g_ptr_array_new_with_free_func(g_free);
    struct runner interim = *runner;
    interim.notices = notices;
    g_autoptr(RunResult) result = gather_result(&interim, run);
    runner->settings->on_stall(result, runner->settings->context);
}

struct run_result *run_command(const struct run_settings *settings, GError **error)
{
    g_autofree char *library = preload_find("libmcheck.so", error);
    g_autoptr(Symbols) symbols = symbols_new(NULL, NULL);
    g_autoptr(GPtrArray) notices = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(Ledger) ledger = ledger_new(settings->system_leaks);
    struct runner runner = {.settings = settings,
                            .library = library,
                            .symbols = symbols,
                            .notices = notices,
                            .deadline = NO_DEADLINE};
    struct first_run run = {.ledger = ledger, .on_stall = report_stall, .status = -1};
    bool runs_again = settings->hunt || settings->fail_each || settings->deep;
    if (!library || !children_prepare(error) || (runs_again && !input_keep(&runner.input, error)) ||
        !first_run(&runner, &run, error))
        return NULL;
    runner.time_limit =
        settings->timeout ? settings->timeout : TIME_LIMIT_FACTOR * run.duration + TIME_LIMIT_MARGIN;
    runner.linger = run.left_running ? 0 : settings->linger;
    if (settings->time_limit)
        runner.deadline = g_get_monotonic_time() + settings->time_limit;
    return gather_result(&runner, &run);
}
