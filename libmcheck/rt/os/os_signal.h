/* Signals, sent and set up by raw system calls.  The rules of os.h hold here too. */
#pragma once

#include "libmcheck/rt/base.h"
#include "libmcheck/rt/os/signals.h"

/* The first two real-time signals, which libc needs for cancellation and for setuid. */
#define SIGNALS_OF_LIBC ((signal_mask)3 << (__SIGRTMIN - 1))

/* These two are sigprocmask and sigaltstack, but return 0 or an errno value. */
int os_change_signal_mask(int how, const signal_mask *mask, sigset_t *previous);
int os_signal_stack(const stack_t *stack, stack_t *previous);

/* Sends the calling thread a signal again, with the same details. */
void os_repeat_signal(const siginfo_t *info);

void os_signal_process(int number);

/* A number that changes when the calling thread gets a further seccomp filter, or loses sight of /proc. */
uint64_t os_seccomp_state(void);
