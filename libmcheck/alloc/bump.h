/* Memory contexts: blocks that are freed together.  A context takes whole spans from an arena that serves
 * only contexts, hands their slots out in order, and gives them all back when it is reset.  Its blocks have
 * the same words, canaries and poison as any others.  One thread at a time uses a context. */
#pragma once

#include "libmcheck/alloc/allocate.h"
#include "libmcheck/alloc/hot.h"

enum { CONTEXT_CLASSES = 64, CONTEXT_QUARANTINE = 16 }; /* the classes up to 8 KiB */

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

/* The same terms as hot_allocate. */
HOT_INLINE void *context_hot_allocate(struct context *context, size_t size, uintptr_t return_address)
{
    struct thread *thread = current_thread;
    if (size >= CLASS_TABLE_LIMIT || !thread_enter(thread))
        return NULL;
    struct set *set = thread_gate(thread);
    struct context_class *class = &context->classes[class_of(size)];
    char *block = NULL;
    if (likely(set) && likely(class->next.word != class->ready_end)) {
        const struct site_entry *entry = site_allocating_entry(&set->sites, return_address);
        struct cached_slot slot = class->next;
        size_t slot_size = class->slot_size;
        if (likely(entry->key == return_address) &&
            plain_poison_holds(slot.address, slot_size, hot_pattern())) {
            class->next = (struct cached_slot){slot.address + slot_size, slot.word + 1};
            __builtin_prefetch(slot.address + 2 * slot_size - 1, 1);
            block = hot_issue(slot, slot_size, size, entry->word);
        }
    }
    return thread_finish(thread, block);
}

/* The same terms as heap_allocate. */
void *context_allocate(struct context *context, struct call *call, const struct request *request);

/* Checks and frees every block.  It stops at a finding, and goes on from there when it is called again. */
void context_free_all(struct context *context, struct call *call);

/* For heap_release: takes over a slot that has been marked free. */
void context_keep_slot(const struct block *block);

/* For heap_release: lets go of a span of one block. */
void context_disown(struct span *span);

struct context_totals {
    size_t blocks, requested_bytes, held_bytes;
};

void context_add_totals(const struct context *context, struct context_totals *totals);
