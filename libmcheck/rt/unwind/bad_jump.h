/* After a call through a bad pointer there is no code to unwind from, but the return address is still where
 * the call put it: in the link register, or on top of the stack. */
#pragma once

#include "libmcheck/rt/unwind/stack.h"

#include <signal.h>

/* Whether the fault is of that sort, and then who made the call. */
static inline bool bad_jump_caller(const siginfo_t *signal, const ucontext_t *context, struct caller *caller)
{
    uintptr_t link;
    *caller = machine_interrupted(context, &link);
    /* AArch64 does not report the top byte of the address. */
    if (signal->si_code <= 0 || ((uintptr_t)signal->si_addr - caller->ip) << 8 != 0 ||
        (signal->si_signo != SIGSEGV && signal->si_signo != SIGBUS) || module_find(caller->ip))
        return false;
    if (!link && stack_probe(caller->sp, caller->sp + sizeof link)) {
        link = *(const uintptr_t *)caller->sp;
        caller->sp += sizeof link;
    }
    caller->ip = link;
    return link && module_find(link - 1);
}
