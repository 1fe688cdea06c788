/* mlockall within a small limit.  The kernel counts all of a process's address space against RLIMIT_MEMLOCK,
 * our reservations and tables too, and so refuses a program that would fit under glibc's malloc. */
#pragma once

#include <stdbool.h>

/* Locks what mlockall(flags) would, but for those.  False if the limit is so high that there is no need, or
 * so low that even that is too much. */
bool lock_programs_memory(int flags);
