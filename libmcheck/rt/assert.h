/* Assertions about our own logic, compiled in by --enable-debug and in the unit tests.  Checks on the
 * program's use of the heap are never assertions. */
#pragma once

#ifndef HEAPWARD_DEBUG
#define HEAPWARD_DEBUG 0
#endif

_Noreturn void assertion_failed(const char *condition, const char *file, unsigned line);

#define ASSERT(condition) \
    (HEAPWARD_DEBUG && !(condition) ? assertion_failed(#condition, __FILE__, __LINE__) : (void)0)
