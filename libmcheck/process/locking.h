/* mlockall within a small limit.  The kernel counts all of a process's address space against RLIMIT_MEMLOCK,
 * our reservations and tables too, and so refuses a program that would fit under glibc's malloc. */
#pragma once

#include <stdbool.h>

/* Locks each mapping that mlockall(flags) would, except our reservations and tables.  False if the limit is
 * high enough for mlockall itself, or too low even for this. */
bool lock_programs_memory(int flags);
