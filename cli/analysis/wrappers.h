/* Tells functions that only pass on a request for memory (xmalloc, strdup, operator new, std::vector) from
 * those that want it.  A block's site is the innermost frame of the second kind. */
#pragma once

#include "cli/model/frame.h"

typedef struct wrappers Wrappers;

/* Further out than this, every function has many callers and sizes. */
enum { WRAPPER_CALLS_OBSERVED = 2 };

/* `patterns` are the user's own wrappers, with * and ?; the list is NULL, or NULL-terminated. */
struct wrappers *wrappers_new(const char *const *patterns);
void wrappers_free(struct wrappers *wrappers);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Wrappers, wrappers_free)

/* Optional: shows a stack and the range of sizes that it asked for.  A call that asks for various sizes on
 * behalf of many callers is a wrapper whatever its name, and even if it has none. */
void wrappers_observe(struct wrappers *wrappers, const struct call_stack *stack, uint64_t smallest,
                      uint64_t largest);

/* The site: the outermost frame if all are wrappers, and NULL if there are none. */
const struct frame *wrappers_site(struct wrappers *wrappers, const struct call_stack *stack);
