/* What dump and verify share: their flags, and reading a heap with every check. */
#pragma once

#include "cli/cmd/heap_flags.h"
#include "cli/heaps/heap.h"

/* Prints the answer, and returns the status to exit with.  `everything` is --all. */
typedef int heap_inspector(const struct heap_flags *flags, const struct heap_model *heap, bool everything);

int inspect_heap(const struct command *command, char **argv, const char *help_for_all,
                 heap_inspector *inspector);
