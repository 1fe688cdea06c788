/* A process's part in one run of `heapward run --deep` (format/experiment.h), and the watch_* options, which
 * repeat the last step of that by hand.  Only the first two functions may be called unless it is active. */
#pragma once

#include "libmcheck/rt/os/machine.h"

#include <signal.h>

extern HIDDEN bool experiment_is_active;

void experiment_start(void);
void experiment_after_fork(void);

/* What is to be done with one new block. */
struct treatment {
    const struct origin_record *origin; /* NULL to leave the block alone */
    uint64_t number;                    /* among the blocks from its stack */
    bool guarded;
    size_t alignment;      /* the least that it must have, or 0 */
    size_t carried_offset; /* of a byte that was watched in the block that this replaces */
};

/* Counts a request.  `old` is the block that realloc was given, or NULL. */
struct treatment experiment_choose(const struct caller *caller, size_t size, void *old);

/* The bytes from `written` on are new. */
void experiment_treat(const struct treatment *treatment, char *block, size_t written, size_t size);

void experiment_before_free(void *block);

/* A finding at this address is about to be reported. */
void experiment_note_finding(uintptr_t address);

/* Sees each fault and trap first.  Returns true if that is the end of it. */
bool experiment_takes_signal(const siginfo_t *info, ucontext_t *context);

/* The program is about to hand these bytes to the kernel. */
void experiment_sent(const void *bytes, size_t length, const char *function, const struct caller *caller);

/* Before the last checks. */
void experiment_exit(int status);
