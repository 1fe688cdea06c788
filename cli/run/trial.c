#include "cli/run/trial.h"

#include <errno.h>
#include <signal.h>
#include <sys/personality.h>
#include <unistd.h>

struct job {
    pid_t leader; /* of its process group */
    gint64 deadline;
    struct mailbox *mailbox;
    struct trial trial;
    bool is_lingering; /* the leader has ended, and the deadline is for the rest of its group */
};

struct series {
    struct runner *runner;
    GArray *jobs; /* struct job: those that are running */
    bool abandoned;
    trial_visitor *visit;
    void *context;
    struct trial_setup setup; /* but for the options */
};

static bool start_job(struct series *series, size_t index, const char *options, GError **error)
{
    const struct runner *runner = series->runner;
    if ((errno = input_loss()) != 0)
        return fail_errno(error, "its standard input could not be kept (set TMPDIR to another folder)");
    g_autoptr(Mailbox) mailbox = mailbox_open(false, error);
    if (!mailbox || (series->setup.prepare && !series->setup.prepare(mailbox, series->context, error)))
        return false;
    int input = input_reopen(&runner->input);
    if (input < 0)
        return fail_errno(error, "cannot open standard input again");
    pid_t leader = runner_start(runner, mailbox, options,
                                (struct child_setup){.input = input, .background = true}, error);
    close(input);
    if (leader < 0)
        return false;
    struct job job = {leader, g_get_monotonic_time() + series->setup.time_limit, g_steal_pointer(&mailbox),
                      .trial.index = index};
    g_array_append_val(series->jobs, job);
    return true;
}

static void end_job(struct series *series, unsigned position)
{
    struct job job = g_array_index(series->jobs, struct job, position);
    g_array_remove_index_fast(series->jobs, position);
    kill(-job.leader, SIGKILL);
    g_autoptr(Ledger) ledger = ledger_new(series->runner->settings->system_leaks);
    mailbox_drain(job.mailbox, ledger);
    mailbox_close(job.mailbox);
    job.trial.ledger = ledger;
    if (!series->abandoned)
        series->visit(&job.trial, series->context);
}

static void check_time_limit(struct series *series)
{
    struct runner *runner = series->runner;
    if (g_get_monotonic_time() < runner->deadline)
        return;
    if (!runner->is_out_of_time)
        runner_notice(runner, "the later runs were stopped by --time-limit; this is what they had found");
    runner->is_out_of_time = series->abandoned = true;
}

/* Kills the jobs whose time is up, and returns the next deadline. */
static gint64 enforce_deadlines(struct series *series)
{
    check_time_limit(series);
    gint64 now = g_get_monotonic_time(), next = series->abandoned ? NO_DEADLINE : series->runner->deadline;
    for (unsigned i = 0; i < series->jobs->len; i++) {
        struct job *job = &g_array_index(series->jobs, struct job, i);
        if (job->is_lingering) {
            next = MIN(next, series->abandoned ? now : job->deadline);
        } else if (job->deadline <= now || series->abandoned) {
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
    for (unsigned i = series->jobs->len; i-- > 0;) {
        struct job *job = &g_array_index(series->jobs, struct job, i);
        gint64 now = g_get_monotonic_time();
        if (event.type == EVENT_PROCESS && event.pid == job->leader) {
            job->trial.status = child_exit_status(event.wait_status);
            job->is_lingering = true;
            job->deadline = now + series->runner->linger;
        }
        if (job->is_lingering && (series->abandoned || job->deadline <= now || kill(-job->leader, 0) != 0))
            end_job(series, i);
    }
}

static bool run_series(struct series series, const char *const *options, size_t count)
{
    struct runner *runner = series.runner;
    g_autoptr(GArray) jobs = series.jobs = g_array_new(FALSE, FALSE, sizeof(struct job));
    series.abandoned = runner->stop_signal != 0;
    for (size_t next = 0; (next < count && !series.abandoned) || jobs->len > 0;) {
        g_autoptr(GError) error = NULL;
        check_time_limit(&series);
        if (next == count || series.abandoned || jobs->len >= runner->settings->jobs) {
            if (jobs->len > 0)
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

bool trials_run(struct runner *runner, const char *const *options, size_t count, trial_visitor *visit,
                void *context)
{
    return run_series(
        (struct series){runner, .visit = visit, .context = context, .setup.time_limit = runner->time_limit},
        options, count);
}

bool trial_run_alone(struct runner *runner, const struct trial_setup *setup, trial_visitor *visit,
                     void *context)
{
    /* It takes effect at exec, so it changes nothing here. */
    const unsigned long query = 0xffffffff;
    unsigned long usual = (unsigned)personality(query);
    personality(usual | ADDR_NO_RANDOMIZE);
    bool finished = run_series((struct series){runner, .visit = visit, .context = context, .setup = *setup},
                               &setup->options, 1);
    personality(usual);
    return finished;
}
