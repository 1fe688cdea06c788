/* Passes over the whole heap of this process, while other threads go on using it.  Callbacks run under an
 * arena's lock or the mapped blocks', and so must not call malloc or free. */
#pragma once

#include "libmcheck/format/verify.h"

void sweep_verify(struct verifier *verifier);

typedef void span_visitor(void *context, const struct span_view *span);

/* Every span, a heap at a time in address order, and then the mapped blocks. */
void sweep_spans(span_visitor *visit, void *context);

/* Takes every lock of the heap in order, so that no span comes or goes.  Threads can still allocate and free
 * from the sets that they own. */
void heap_lock_all(void);
void heap_unlock_all(void);
/* As sweep_spans, between those two. */
void sweep_spans_locked(span_visitor *visit, void *context);
