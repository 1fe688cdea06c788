/* Sees every access to one page of a guarded block: the page is closed, and opened for one instruction at a
 * time.  That costs microseconds an access, and a system call inside libc that is handed the page fails, so a
 * watch is only for confirming what is already suspected. */
#pragma once

#include "libmcheck/format/experiment.h"
#include "libmcheck/rt/os/machine.h"

#include <signal.h>

/* What a watched byte holds until it is written. */
enum { WATCHED_FILL = 0xfe };

#define NO_OFFSET SIZE_MAX

/* False if nothing can be watched. */
bool watch_start(void);
void watch_after_fork(void);

/* Reports the first read of this byte, unless a write comes first. */
void watch_byte(char *block, size_t size, size_t offset);

/* Reports an access past the block's end, if it is by the instruction of a suspect from this stack. */
void watch_end(char *block, size_t size, uint64_t stack, const struct suspect_list *suspects);

/* Before a block is freed or resized.  Returns the offset of a byte that was still watched, or NO_OFFSET. */
size_t watch_remove(void *block);
void watch_remove_all(void);

/* Around a system call that has failed for a closed page, and is made again.  The first returns whether any
 * page was closed. */
bool watch_suspend(void);
void watch_resume(void);

/* Whether the signal came of a watch, and has been dealt with. */
bool watch_takes_signal(const siginfo_t *info, ucontext_t *context);

/* These bytes are about to go to the kernel, which counts as a read. */
void watch_sent(const char *bytes, size_t length, const char *function, const struct caller *caller);
