#include "libmcheck/rt/os/signals.h"

#include "libmcheck/rt/os/os.h"
#include "libmcheck/rt/text/compare.h"

static signal_mask change_mask(int how, signal_mask mask)
{
    signal_mask previous = 0;
    KERNEL(rt_sigprocmask, how, &mask, &previous, sizeof mask);
    return previous;
}

signal_mask signals_block_all(void)
{
    return change_mask(SIG_SETMASK, ~SIGNAL_BIT(SETXID_SIGNAL));
}

signal_mask signals_block_asynchronous(void)
{
    return change_mask(SIG_BLOCK, ASYNCHRONOUS_SIGNALS);
}

void signals_restore(signal_mask mask)
{
    change_mask(SIG_SETMASK, mask);
}

int os_change_signal_mask(int how, const sigset_t *mask, sigset_t *previous)
{
    signal_mask wanted = mask ? mask->__val[0] & ~(SIGNAL_BIT(CANCEL_SIGNAL) | SIGNAL_BIT(SETXID_SIGNAL)) : 0;
    return (int)-KERNEL(rt_sigprocmask, how, mask ? &wanted : NULL, previous, sizeof wanted);
}

int os_signal_stack(const stack_t *stack, stack_t *previous)
{
    return (int)-KERNEL(sigaltstack, stack, previous);
}

void os_repeat_signal(const siginfo_t *info)
{
    if (KERNEL(rt_tgsigqueueinfo, os_process_id(), os_thread_id(), info->si_signo, info) != 0)
        KERNEL(tgkill, os_process_id(), os_thread_id(), info->si_signo);
}

void os_signal_process(int number)
{
    KERNEL(kill, os_process_id(), number);
}

uint64_t os_seccomp_state(void)
{
    char status[2048];
    uint64_t state = 0;
    if (os_read_file("/proc/thread-self/status", status, sizeof status) <= 0)
        return state;
    /* Of the lines "Seccomp: MODE" and, since Linux 5.9, "Seccomp_filters: COUNT". */
    bool counts = false;
    for (const char *at = status; *at; at++) {
        if (*at == '\n')
            counts = string_after_prefix(at + 1, "Seccomp");
        if (counts)
            state = state * 31 + (unsigned char)*at;
    }
    return state;
}
