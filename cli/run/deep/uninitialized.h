/* The search for reads of bytes that were never written.  A correct program does the same whatever its new
 * blocks hold, so the command is run with other fills than the reference's zeros.  A difference that repeats
 * is traced to one byte, and a last run watches that byte for its first read. */
#pragma once

#include "cli/run/deep/study.h"

void uninitialized_search(struct study *study);
