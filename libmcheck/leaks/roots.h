/* The roots of this process: every thread's registers, stack and thread-local data, the globals of every
 * module, and whatever else the program has mapped and written. */
#pragma once

#include "libmcheck/leaks/census.h"
#include "libmcheck/leaks/threads.h"

/* The program's part of the checking thread.  Its deeper frames are ours or exit's, and their unused
 * slots still hold what earlier calls to malloc left there. */
struct own_thread {
    uintptr_t stack_pointer, thread_pointer;
    uint64_t registers[COUNT_OF(machine_kept_registers)];
};

/* Describes the caller of the function that called this; or `at_exit`, the caller of exit. */
void own_thread_capture(struct own_thread *thread, bool at_exit);

/* Gives every root to the census's marker.  False if the mappings could not all be listed. */
bool roots_mark(struct census *census, const struct own_thread *self, const struct stopped_threads *others);
