/* What a core shows: the findings that the allocator recorded, the damage in its heap, and its crash. */
#pragma once

#include "cli/base/error.h"
#include "cli/triage/tally.h"

bool read_core(const struct reading *reading, const char *executable, const char *sysroot, GError **error);
