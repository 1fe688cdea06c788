/* Explains the fault that a process died of by its heap, whichever allocator made that. */
#pragma once

#include "cli/heaps/heap.h"

/* Fills in `heap->crash`, and puts any misuse that it shows first among the findings.  The blocks are
 * indexed. */
void heap_explain_crash(struct heap_model *heap);
