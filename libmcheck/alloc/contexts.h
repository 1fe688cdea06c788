/* Memory contexts, whose blocks are freed together: their records, their tree and their numbers.  A deleted
 * context's record stays for a while, so that a late use of one of its blocks can still be given its name. */
#pragma once

#include "libmcheck/arena/span.h"

enum { CONTEXT_CLASSES = 68, CONTEXT_QUARANTINE = 16 }; /* the classes for up to 8 KiB */

struct context {
    struct context_record record;
    struct context *parent, *first_child, *next_sibling, *previous_sibling; /* under the contexts' lock */
    struct context *next_deleted;

    struct span_queue spans; /* all that it owns */
    struct context_class {
        struct span *span;
        struct cached_slot next; /* the first of its slots that has not been handed out */
        uint32_t *ready_end;     /* past the words of those that have their poison */
        size_t slot_size;
        struct span *with_freed; /* a ring of spans that hold slots which the program freed one by one */
    } classes[CONTEXT_CLASSES];
    char *quarantine[CONTEXT_QUARANTINE]; /* those slots wait here first */
    size_t frees;
};

/* NULL when there is no memory.  `parent` may be NULL. */
struct context *contexts_create(const char *name, struct context *parent);

/* The context must have no blocks and no children left. */
void contexts_delete(struct context *context);

/* The context whose record has, or last had, this number. */
struct context *contexts_by_number(uint32_t number);

/* Copies the name that went with a number; leaves `name` alone if that has been forgotten. */
void contexts_name(uint32_t number, char name[FINDING_NAME_SIZE]);

/* A descendant of `top` that has no children; `top` itself if it has none. */
struct context *contexts_a_leaf(struct context *top);

/* The one after `context` in a walk over `top` and its descendants, or NULL.  Under the lock. */
const struct context *contexts_next(const struct context *context, const struct context *top);
