/* Signal actions.  In place of each handler that the program sets, the kernel has one of ours, which calls it
 * once that is safe.  For a watched signal, ours also stands in for the default action.  The program's action
 * is kept here and shown back to it, so it cannot tell. */
#pragma once

#include "libmcheck/rt/os/deferral.h"

#include <signal.h>
#include <stdbool.h>
#include <ucontext.h>

/* From now on, `handler` gets this signal first, unless the program ignores it. */
void actions_watch(int number, signal_handler *handler);

/* sigaction, for any signal. */
int actions_set(int number, const struct sigaction *action, struct sigaction *previous);

/* Calls libc's signal(), or one of its variants, for any signal. */
sighandler_t actions_set_through(sighandler_t (*function)(int, sighandler_t), int number,
                                 sighandler_t handler);

/* For our handlers: calls the program's.  Returns false if it has none, and the signal is fatal. */
bool actions_pass_on(siginfo_t *info, ucontext_t *context);

/* Arranges that the process dies of the signal as our handler returns, so that a core has the signal's own
 * details and the interrupted registers. */
void actions_die_on_return(const siginfo_t *info, ucontext_t *context);

/* If our handler stands in for the default action, gives the kernel that action and returns true. */
bool actions_uncover_default(int number);
