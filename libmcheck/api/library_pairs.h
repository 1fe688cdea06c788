/* Checks the pairing of new and delete where a library has replaced them.  The library's new gets its block
 * from malloc, so we relabel the block as new's; just before the library's delete passes it to free, we
 * relabel it as malloc's again. */
#pragma once

#include "libmcheck/format/finding.h"
#include "libmcheck/rt/base.h"

/* An address in that library, if the program uses our malloc and has no operators of its own; or NULL. */
extern HIDDEN const void *replacing_library;

/* Call it with what the library's new has returned.  Returns `pointer`. */
void *library_pair_begin(void *pointer, size_t size, enum family family);

/* Call it before the library's delete.  False for a mismatch, which is then to be released as one of ours. */
bool library_pair_end(void *pointer, size_t size, enum family family, uintptr_t return_address);
