/* What the user asked of a run. */
#pragma once

#include "cli/run/result.h"

#define OPTIONS_VARIABLE "MCHECK_OPTIONS"

struct run_settings {
    char **argv;
    const char *level; /* NULL leaves it to MCHECK_OPTIONS, and else is "full" */
    const char *core;  /* or NULL */
    struct suppressions *suppressions;
    bool leaks, system_leaks, crashes, keep_going, hunt, fail_each, deep;
    gint64 linger;     /* microseconds to wait for what the command leaves running */
    gint64 timeout;    /* microseconds for each later run; 0 derives it from the first */
    gint64 time_limit; /* microseconds for all of them together; 0 is no limit */
    unsigned jobs;     /* later runs at a time */
    /* Gets the result so far when the command outlasts a request to stop, since SIGKILL may follow. */
    void (*on_stall)(const struct run_result *result, void *context);
    void *context;
};
