/* Checks the pairing of new and delete where a library has replaced them.  Its new gets a block from malloc,
 * which then takes the operator's family, until its delete is about to give it back to free. */
#pragma once

#include "libmcheck/format/finding.h"
#include "libmcheck/rt/base.h"

/* An address in that library, if the program uses our malloc and has no operators of its own; or NULL. */
extern HIDDEN const void *replacing_library;

/* For what its new has returned.  Returns `pointer`. */
void *library_pair_begin(void *pointer, size_t size, enum family family);

/* Before its delete is called.  False for a mismatch, which is then to be released as one of ours. */
bool library_pair_end(void *pointer, size_t size, enum family family, uintptr_t return_address);
