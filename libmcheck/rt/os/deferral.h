/* Putting off a signal's handler until the interrupted code reaches a safe point.  The handler then sees what
 * it would have seen had the signal arrived there: the same details, mask and choice of stack. */
#pragma once

#include "libmcheck/rt/base.h"
#include "libmcheck/rt/os/signals.h"

/* This thread's waiting signals, or NULL. */
extern HIDDEN _Thread_local struct deferred_signal *deferred_signals;

/* Called inside a handler.  No other signal is delivered until signals_run_deferred.  False if there is no
 * memory to keep it in. */
bool signal_defer(signal_handler *handler, int number, const siginfo_t *info, ucontext_t *context);
void signals_run_deferred(void);
