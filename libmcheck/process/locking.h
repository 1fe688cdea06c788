/* mlockall within a small limit.  The kernel counts all of a process's address space against RLIMIT_MEMLOCK,
 * our reservations and tables too, and so refuses a program that would fit under glibc's malloc. */
#pragma once

#include <stdbool.h>

/* Cuts the memory that checks may take, and locks each mapping that mlockall(flags) would at once, except our
 * reservations and tables.  False if that is none, or the limit is high enough for mlockall itself, or too
 * low even for this. */
bool lock_programs_memory(int flags);
