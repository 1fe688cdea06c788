/* Turns running out of something into an ordinary failure, where the default is death by a signal.
 *
 * A write past the limit on file size fails with EFBIG, like one to a full disk.  When memory runs out, or a
 * mapped file can no longer be read, nothing can go on: the command names the cause, removes what
 * temporary.h knows of, and exits.  Signals are only ever caught, so exec gives a child the dispositions that
 * we were started with. */
#pragma once

void exhaustion_prepare(void);

/* The command to name in the message, and the status to exit with.  `name` must last. */
void exhaustion_set_command(const char *name, int status);

_Noreturn void give_up(const char *cause);
_Noreturn void out_of_memory(void);

/* For after a library that takes a lack of memory for missing data, as libdw does: gives up if errno shows
 * one. */
void check_memory(void);
