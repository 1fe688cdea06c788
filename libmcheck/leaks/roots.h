/* The roots of this process: every thread's registers, and the parts of its mappings that format/roots.h
 * picks out. */
#pragma once

#include "libmcheck/leaks/census.h"
#include "libmcheck/leaks/thread_list.h"

#include <ucontext.h>

/* What the checks at the end of the process use of any stack, even a coroutine's. */
enum { LAST_CHECKS_STACK_USE = 4 * KIB };

/* The checking thread as it was when the program called us.  The frames below are no roots: they are ours or
 * exit's, and their unused words still hold addresses that earlier calls to malloc left there. */
struct own_thread {
    const ucontext_t *interrupted; /* a fatal signal's context, in place of the other fields; or NULL */
    uintptr_t stack_pointer;
    uint64_t registers[COUNT_OF(machine_kept_registers)];
};

/* Describes the frame that called this library; or if `in_exit`, the caller of exit. */
void own_thread_capture(struct own_thread *thread, bool in_exit);

/* Gives every root to the census's marker.  False if the mappings could not all be listed. */
bool roots_mark(struct census *census, const struct own_thread *self, const struct thread_list *others);
