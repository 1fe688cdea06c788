#include "cli/run/trial.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

struct job {
    pid_t leader; /* of its process group */
    gint64 deadline;
    struct mailbox *mailbox;
    struct trial trial;
};

struct series {
    struct runner *runner;
    GArray *jobs; /* struct job: those that are running */
    bool abandoned;
    trial_visitor *visit;
    void *context;
};

static bool start_job(struct series *series, size_t index, const char *options, GError **error)
{
    const struct runner *runner = series->runner;
    if ((errno = input_loss()) != 0)
        return fail_errno(error, "its standard input could not be kept (set TMPDIR to another folder)");
    g_autoptr(Mailbox) mailbox = mailbox_open(false, error);
    if (!mailbox)
        return false;
    int input = input_reopen(&runner->input);
    if (input < 0)
        return fail_errno(error, "cannot open standard input again");
    pid_t leader = runner_start(runner, mailbox, options,
                                (struct child_setup){.input = input, .background = true}, error);
    close(input);
    if (leader < 0)
        return false;
    struct job job = {leader, g_get_monotonic_time() + runner->time_limit, g_steal_pointer(&mailbox),
                      .trial.index = index};
    g_array_append_val(series->jobs, job);
    return true;
}

static void end_job(struct series *series, unsigned position, int wait_status)
{
    struct job job = g_array_index(series->jobs, struct job, position);
    g_array_remove_index_fast(series->jobs, position);
    kill(-job.leader, SIGKILL);
    g_autoptr(Ledger) ledger = ledger_new(series->runner->settings->system_leaks);
    mailbox_drain(job.mailbox, ledger);
    mailbox_close(job.mailbox);
    job.trial.ledger = ledger;
    job.trial.status = child_exit_status(wait_status);
    if (!series->abandoned)
        series->visit(&job.trial, series->context);
}

/* Kills the jobs whose time is up, and returns the next deadline. */
static gint64 enforce_deadlines(struct series *series)
{
    gint64 now = g_get_monotonic_time(), next = NO_DEADLINE;
    for (unsigned i = 0; i < series->jobs->len; i++) {
        struct job *job = &g_array_index(series->jobs, struct job, i);
        if (job->deadline <= now || series->abandoned) {
            job->trial.timed_out = true;
            kill(-job->leader, SIGKILL);
            kill(job->leader, SIGKILL); /* it may have left its group */
        } else {
            next = MIN(next, job->deadline);
        }
    }
    return next;
}

static void await_event(struct series *series)
{
    /* A job that ended while we were busy with symbols is reaped before it can be taken for a hang. */
    struct child_event event = child_next_event(-1, 0);
    if (event.type == EVENT_DEADLINE)
        event = child_next_event(-1, enforce_deadlines(series));
    if (event.type == EVENT_SIGNAL && signal_asks_to_stop(event.signal)) {
        series->runner->stop_signal = event.signal;
        series->abandoned = true;
    }
    for (unsigned i = 0; event.type == EVENT_PROCESS && i < series->jobs->len; i++)
        if (g_array_index(series->jobs, struct job, i).leader == event.pid)
            end_job(series, i, event.wait_status);
}

bool trials_run(struct runner *runner, const char *const *options, size_t count, trial_visitor *visit,
                void *context)
{
    g_autoptr(GArray) jobs = g_array_new(FALSE, FALSE, sizeof(struct job));
    struct series series = {runner, jobs, runner->stop_signal != 0, visit, context};
    for (size_t next = 0; (next < count && !series.abandoned) || jobs->len > 0;) {
        g_autoptr(GError) error = NULL;
        if (next == count || series.abandoned || jobs->len >= runner->settings->jobs) {
            await_event(&series);
        } else if (start_job(&series, next, options[next], &error)) {
            next++;
        } else {
            runner_notice(runner, "the command could not be run again: %s", error->message);
            runner->has_failed = series.abandoned = true;
        }
    }
    return !series.abandoned;
}
