/* The run that the user sees: in the foreground, with signals passed on, until the command has ended and
 * what it left running has had a moment to end too. */
#pragma once

#include "cli/run/runner.h"

struct first_run {
    struct ledger *ledger; /* given by the caller */
    /* Called, with the ledger up to date, when the command outlasts a request to stop. */
    void (*on_stall)(struct runner *runner, const struct first_run *run);
    int status;      /* as a shell gives it; -1 until the command ends */
    int signal;      /* that ended the command, or 0 */
    gint64 duration; /* in microseconds */
    bool left_running;
};

bool first_run(struct runner *runner, struct first_run *run, GError **error);
