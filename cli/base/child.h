/* Runs another program so that it cannot tell that we are in between: it gets our descriptors, terminal,
 * signal mask, ignored signals and limits, and signals sent to us alone are passed on to it. */
#pragma once

#include "cli/base/error.h"

#include <sys/types.h>

/* From here on signals arrive as events, and we adopt orphaned descendants.  Call it before starting a
 * thread or making files that must be removed; child_start calls it otherwise. */
bool children_prepare(GError **error);

struct child_setup {
    char **argv;
    char **environment;
    int input;       /* becomes its standard input */
    bool background; /* in its own process group, with its output discarded and no core */
    /* If set, the child waits for this to return before it executes the program. */
    bool (*before_exec)(pid_t child, void *context, GError **error);
    void *context;
};

/* Returns the child's ID, or -1. */
pid_t child_start(const struct child_setup *setup, GError **error);

/* As env(1) exits after `error`: 127 for a program not found, 126 for one that cannot run, or else 125. */
int child_failure_status(const GError *error);

struct child_event {
    enum { EVENT_PROCESS, EVENT_SIGNAL, EVENT_READABLE, EVENT_DEADLINE, EVENT_NO_CHILDREN } type;
    pid_t pid;       /* the process, or the sender of the signal */
    int wait_status; /* of a process: it ended, or, if it is traced, stopped */
    int signal;      /* that was sent to us */
    bool ours_alone; /* the signal did not go to our whole process group, as the terminal's do */
};

#define NO_DEADLINE G_MAXINT64

/* Waits for the next event.  `descriptor` may be -1; `deadline` is as from g_get_monotonic_time. */
struct child_event child_next_event(int descriptor, gint64 deadline);

/* Passes a signal on, unless the child has it already. */
void child_relay(pid_t child, const struct child_event *event);

/* Whether a signal asks for an end, rather than, say, for a reload. */
bool signal_asks_to_stop(int signal);

/* Such as "SIGSEGV".  Interned. */
const char *signal_name(int signal);

/* As a shell gives it: 128 + N for signal N. */
int child_exit_status(int wait_status);

enum { SIGNAL_STATUS_BASE = 128 };
