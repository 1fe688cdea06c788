/* The allocator's address space, in a region that nothing else uses.  Mappings are real, but are placed here,
 * lowest first, so that an input gets the same addresses every time.  A call that reaches outside the
 * allocator's own mappings, or takes away a byte of a live block, fails the harness. */
#pragma once

#include "libmcheck/rt/base.h"

/* Unmaps everything.  From now on at most `limit` bytes may be mapped. */
void space_reset(size_t limit);

bool space_holds(uintptr_t address);

/* Does an mmap, munmap, mremap, mprotect or madvise, and returns what the kernel would. */
long space_call(long number, long a, long b, long c, long d, long e, long f);
