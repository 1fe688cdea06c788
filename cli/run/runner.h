/* What the first run of a command and the later ones, for --hunt, --fail-each and --deep, share. */
#pragma once

#include "cli/base/child.h"
#include "cli/run/input.h"
#include "cli/run/mailbox.h"
#include "cli/run/settings.h"
#include "cli/target/symbols/symbols.h"

struct runner {
    const struct run_settings *settings;
    char *library;
    struct symbols *symbols;
    struct input input;
    gint64 time_limit; /* for each later run */
    gint64 deadline;   /* for all of them */
    gint64 linger;     /* how long each waits for processes that outlive the command */
    bool is_out_of_time;
    int stop_signal;    /* that asked us to stop, or 0 */
    bool has_failed;    /* a later run could not be started, or a core not be written */
    GPtrArray *notices; /* owned sentences */
};

/* Starts the command with `options` after all others in MCHECK_OPTIONS.  `setup` gives the rest. */
pid_t runner_start(const struct runner *runner, const struct mailbox *mailbox, const char *options,
                   struct child_setup setup, GError **error);

/* For g_free: the command that makes one run with these options too.  With NULL, the one that repeats --deep.
 */
char *runner_repeating_command(const struct runner *runner, const char *options);

void runner_notice(struct runner *runner, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Copies of a ledger's stack and finding, with symbols. */
struct call_stack runner_resolve_stack(const struct runner *runner, const struct call_stack *stack);
struct resolved_finding *runner_resolve(const struct runner *runner, const struct resolved_finding *finding);
