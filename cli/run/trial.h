/* The one way to run the command again, for --hunt, --fail-each and --deep.  Each such run is a trial:
 * silent, on the input of the first, several at a time and with a time limit. */
#pragma once

#include "cli/run/runner.h"

struct trial {
    size_t index; /* of its options */
    const struct ledger *ledger;
    int status; /* as a shell gives it */
    bool timed_out;
};

typedef void trial_visitor(const struct trial *trial, void *context);

/* Runs the command once for each string in `options`, and shows each trial to `visit` as it ends.  Returns
 * false if a signal, or a limit or failure that is then among the runner's notices, cut the series short. */
bool trials_run(struct runner *runner, const char *const *options, size_t count, trial_visitor *visit,
                void *context);

struct trial_setup {
    const char *options;
    gint64 time_limit;
    /* May add files to the mailbox before the command starts. */
    bool (*prepare)(const struct mailbox *mailbox, void *context, GError **error);
};

/* The same for one run that is to be compared with others.  Its addresses are not randomised, if the system
 * allows that. */
bool trial_run_alone(struct runner *runner, const struct trial_setup *setup, trial_visitor *visit,
                     void *context);
