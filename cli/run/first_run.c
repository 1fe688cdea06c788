#include "cli/run/first_run.h"

#include "cli/base/shell.h"
#include "cli/target/live/crash_watch.h"
#include "libmcheck/format/journal.h"

#include <sys/wait.h>
#include <unistd.h>

/* After a request to stop: how long the command may take before we report what we have. */
#define STOP_GRACE (300 * G_TIME_SPAN_MILLISECOND)
#define SURVIVOR_POLL (20 * G_TIME_SPAN_MILLISECOND)

enum core_rank { NO_CORE, CORE_OF_ABORT, CORE_OF_FAULT, CORE_OF_COMMANDS_FAULT, CORE_OF_FINDING };

struct watch {
    struct runner *runner;
    struct first_run *run;
    struct mailbox *mailbox;
    struct crash_watch *crashes; /* for --core */
    enum core_rank core_rank;
    pid_t child;
    unsigned findings_seen, crash_frames_seen;
};

/* Tests abort on purpose far more often than they fault on purpose, and a suite tends to stop soon after its
 * real failure.  So a finding comes first, then the first fault, and then the last abort. */
static bool deserves_core(pid_t process, int signal, void *context)
{
    struct watch *watch = context;
    mailbox_read(watch->mailbox, watch->run->ledger);
    enum core_rank rank = endings_is_halting(watch->run->ledger->endings, (uint32_t)process) ? CORE_OF_FINDING
                          : signal == SIGABRT                                                ? CORE_OF_ABORT
                          : process == watch->child ? CORE_OF_COMMANDS_FAULT
                                                    : CORE_OF_FAULT;
    if (rank < watch->core_rank || (rank == watch->core_rank && rank != CORE_OF_ABORT))
        return false;
    watch->core_rank = rank;
    return true;
}

static bool watch_for_crashes(pid_t child, void *context, GError **error)
{
    struct watch *watch = context;
    watch->crashes = crash_watch_start(child, watch->runner->settings->core, error);
    if (watch->crashes)
        crash_watch_set_chooser(watch->crashes, deserves_core, watch);
    return watch->crashes != NULL;
}

static void note_core_failure(struct watch *watch, const GError *error)
{
    runner_notice(watch->runner, "no core: %s", error->message);
    watch->runner->has_failed = true;
}

/* Opens the files that new findings and crashes name, while they still exist. */
static void answer_bell(struct watch *watch)
{
    size_t waiting = mailbox_waiting(watch->mailbox);
    mailbox_read(watch->mailbox, watch->run->ledger);
    const GPtrArray *findings = watch->run->ledger->findings;
    for (; watch->findings_seen < findings->len; watch->findings_seen++) {
        for (enum stack_role role = 0; role < STACK_ROLES; role++) {
            const struct call_stack *stack =
                resolved_finding_stack(findings->pdata[watch->findings_seen], role);
            for (size_t i = 0; i < stack->count; i++)
                symbols_open(watch->runner->symbols, &stack->frames[i]);
        }
    }
    const GArray *frames = watch->run->ledger->crash_frames;
    while (watch->crash_frames_seen < frames->len)
        symbols_open(watch->runner->symbols,
                     &g_array_index(frames, struct frame, watch->crash_frames_seen++));
    mailbox_answer(watch->mailbox, waiting);
}

/* Waits for an event, and does the bookkeeping that is the same whatever we are waiting for. */
static struct child_event next_event(struct watch *watch, gint64 deadline)
{
    struct child_event event = child_next_event(watch->mailbox->bell, deadline);
    g_autoptr(GError) error = NULL;
    if (event.type == EVENT_READABLE)
        answer_bell(watch);
    else if (event.type == EVENT_PROCESS && watch->crashes &&
             !crash_watch_event(watch->crashes, event.pid, event.wait_status, &error))
        note_core_failure(watch, error);
    if (event.type == EVENT_PROCESS && WIFSIGNALED(event.wait_status)) {
        mailbox_read(watch->mailbox, watch->run->ledger);
        ledger_note_death(watch->run->ledger, (uint32_t)event.pid, WTERMSIG(event.wait_status));
    }
    return event;
}

static void await_command(struct watch *watch)
{
    for (gint64 deadline = NO_DEADLINE;;) {
        struct child_event event = next_event(watch, deadline);
        if (event.type == EVENT_PROCESS && event.pid == watch->child && !WIFSTOPPED(event.wait_status)) {
            watch->run->status = child_exit_status(event.wait_status);
            watch->run->signal = WIFSIGNALED(event.wait_status) ? WTERMSIG(event.wait_status) : 0;
            return;
        }
        if (event.type == EVENT_SIGNAL) {
            child_relay(watch->child, &event);
            if (signal_asks_to_stop(event.signal))
                watch->runner->stop_signal = event.signal;
            /* SIGKILL may follow these.  Not so Ctrl-C or a reload, which many programs outlive as a matter
             * of course. */
            if (event.signal == SIGTERM || (event.signal == SIGINT && event.ours_alone))
                deadline = MIN(deadline, g_get_monotonic_time() + STOP_GRACE);
        } else if (event.type == EVENT_DEADLINE) {
            mailbox_read(watch->mailbox, watch->run->ledger);
            watch->run->on_stall(watch->runner, watch->run);
            deadline = NO_DEADLINE;
        }
    }
}

/* Waits for what the command left running, such as a daemon that was told to stop and is checking its heap.
 * Orphans become our children, so all are gone when we have none.  That fails if we were started with
 * children, as by a shell's `2> >(tee log)`, and then the census is asked. */
static void await_survivors(struct watch *watch, bool inherited_children)
{
    const struct runner *runner = watch->runner;
    gint64 end =
        g_get_monotonic_time() + MIN(runner->settings->linger, runner->stop_signal ? STOP_GRACE : G_MAXINT64);
    for (;;) {
        struct child_event event = next_event(watch, MIN(end, g_get_monotonic_time() + SURVIVOR_POLL));
        if (event.type == EVENT_NO_CHILDREN)
            return;
        if (inherited_children) {
            mailbox_read(watch->mailbox, watch->run->ledger);
            if (!census_has_survivors(watch->run->ledger->census))
                return;
        }
        if (event.type == EVENT_SIGNAL && signal_asks_to_stop(event.signal))
            watch->runner->stop_signal = event.signal;
        else if (event.type != EVENT_DEADLINE || g_get_monotonic_time() < end)
            continue;
        watch->run->left_running = true;
        return;
    }
}

/* As the library announces each exec, so that the command is named if it never reports. */
static void announce_command(const struct watch *watch)
{
    char **argv = watch->runner->settings->argv;
    g_autofree char *folder = g_get_current_dir();
    g_autofree char *command = shell_join((const char *const *)argv);
    struct program program = {g_intern_string(folder), g_intern_string(argv[0]), g_intern_string(command),
                              JOURNAL_SEARCHED};
    census_exec(watch->run->ledger->census, (uint32_t)watch->child, &program);
}

bool first_run(struct runner *runner, struct first_run *run, GError **error)
{
    const struct run_settings *settings = runner->settings;
    g_autoptr(Mailbox) mailbox = mailbox_open(true, error);
    if (!mailbox)
        return false;
    bool inherited_children = waitid(P_ALL, 0, &(siginfo_t){0}, WEXITED | WNOHANG | WNOWAIT) == 0;
    struct watch watch = {.runner = runner, .run = run, .mailbox = mailbox};
    struct child_setup setup = {.input = runner->input.first,
                                .before_exec = settings->core ? watch_for_crashes : NULL,
                                .context = &watch};
    gint64 start = g_get_monotonic_time();
    const char *options = settings->fail_each || settings->deep ? "list_stacks=1" : "";
    watch.child = runner_start(runner, mailbox, options, setup, error);
    if (runner->input.first != STDIN_FILENO)
        close(runner->input.first);
    if (watch.child > 0) {
        announce_command(&watch);
        await_command(&watch);
        run->duration = g_get_monotonic_time() - start;
        await_survivors(&watch, inherited_children);
        mailbox_drain(mailbox, run->ledger);
    }
    g_autoptr(GError) core_error = NULL;
    pid_t dumped = 0;
    if (watch.crashes && !crash_watch_finish(watch.crashes, &dumped, &core_error))
        note_core_failure(&watch, core_error);
    else if (dumped)
        runner_notice(runner, "the core of process %d is in %s", dumped, settings->core);
    g_clear_pointer(&watch.crashes, crash_watch_free);
    return watch.child > 0;
}
