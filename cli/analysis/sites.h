/* Where a heap's blocks came from: its stack numbers as frames, and as the function to blame. */
#pragma once

#include "cli/analysis/wrappers.h"
#include "cli/heaps/heap.h"

struct sites;

/* Passes the heap's stacks to wrappers_observe.  Both must outlive the result. */
struct sites *sites_new(const struct heap_model *heap, struct wrappers *wrappers);
void sites_free(struct sites *sites);

/* Lasts as long as `sites`; empty for an unknown stack. */
const struct call_stack *sites_stack(struct sites *sites, uint32_t number);

/* Interned: the function, MODULE+0xOFFSET, or UNKNOWN_SITE. */
const char *sites_name(struct sites *sites, uint32_t number);
