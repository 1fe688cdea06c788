/* Signals, by raw system calls: holding off handlers around a lock that a handler might want too, and sending
 * a signal again.  The rules of os.h hold here too. */
#pragma once

#include <signal.h>
#include <stdint.h>

typedef uint64_t signal_mask;
/* The kernel passes all three arguments to a handler that takes only the first, too. */
typedef void signal_handler(int number, siginfo_t *info, void *context);

/* glibc keeps the first two real-time signals, for cancellation and to make setuid reach every thread, and
 * lets no program block or handle them.  We never block the second either: it runs none of the program's
 * code, and a leak check stops threads by it. */
enum { CANCEL_SIGNAL = __SIGRTMIN, SETXID_SIGNAL };

#define SIGNAL_BIT(number) ((signal_mask)1 << ((number)-1))
#define FAULT_SIGNALS                                                                     \
    (SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGFPE) | SIGNAL_BIT(SIGILL) | \
     SIGNAL_BIT(SIGTRAP) | SIGNAL_BIT(SIGSYS) | SIGNAL_BIT(SIGABRT))
#define ASYNCHRONOUS_SIGNALS (~(FAULT_SIGNALS | SIGNAL_BIT(SETXID_SIGNAL)))

/* Both return the mask to restore.  The second spares the signals that an instruction raises: the kernel
 * kills a thread that blocks those. */
signal_mask signals_block_all(void);
signal_mask signals_block_asynchronous(void);
void signals_restore(signal_mask mask);

/* sigprocmask and sigaltstack, but they return 0 or an errno value. */
int os_change_signal_mask(int how, const sigset_t *mask, sigset_t *previous);
int os_signal_stack(const stack_t *stack, stack_t *previous);

/* Sends the calling thread a signal again, with the same details. */
void os_repeat_signal(const siginfo_t *info);
void os_signal_process(int number);

/* A number that changes when the calling thread gets a further seccomp filter, or loses sight of /proc. */
uint64_t os_seccomp_state(void);
