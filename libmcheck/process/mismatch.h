/* Tells a program's mismatch of new and delete from one that only looks like it.
 *
 * A module may have operators that never reach ours: a static C++ runtime with hidden symbols, replacements
 * that it binds to itself, or a form of new that it adds.  Those call malloc and free, so a block that passes
 * between them and our operators changes family, though the program paired new with delete. */
#pragma once

#include "libmcheck/format/finding.h"
#include "libmcheck/rt/base.h"

/* Whether `finding` is a mismatch of family or size that such operators explain.  `return_address` is that of
 * the releasing call.  Call it with no lock of the heap held.  A repeat costs two table look-ups. */
bool mismatch_is_false(const struct finding *finding, uintptr_t return_address);
