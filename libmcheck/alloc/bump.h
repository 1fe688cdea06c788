/* How a memory context gets and keeps slots.  It takes whole spans from an arena that serves only contexts,
 * and hands out their slots in order.  Its blocks have the same words, canaries and poison as any others.
 * One thread at a time uses a context. */
#pragma once

#include "libmcheck/alloc/contexts.h"
#include "libmcheck/alloc/hot.h"

/* As hot_allocate: the whole job, or NULL. */
HOT_INLINE void *context_hot_allocate(struct context *context, size_t size, uintptr_t return_address)
{
    struct thread *thread = current_thread;
    if (size >= CLASS_TABLE_LIMIT || !thread_enter(thread))
        return NULL;
    struct set *set = thread_gate(thread, LEVEL_FAST);
    struct context_class *class = &context->classes[class_of(size)];
    char *block = NULL;
    if (likely(set) && likely(class->next.word != class->ready_end) &&
        likely(!heap_is_corrupt(class->span->heap))) {
        struct hot_origin origin =
            hot_origin(LEVEL_FAST, set, (struct caller){.ip = return_address}, size, false);
        struct cached_slot slot = class->next;
        size_t slot_size = class->slot_size;
        if (likely(origin.word) && hot_poison_holds(LEVEL_FAST, slot, slot_size)) {
            class->next = (struct cached_slot){slot.address + slot_size, slot.word + 1};
            __builtin_prefetch(slot.address + 2 * slot_size - 1, 1);
            block = hot_issue(LEVEL_FAST, slot, slot_size, size, origin);
        }
    }
    return thread_finish(thread, block);
}

/* For the slow path: the context's next slot, which has not been checked.  False if memory has run out. */
bool context_take_slot(struct context *context, struct arena *arena, struct call *call, unsigned size_class,
                       struct cached_slot *slot);

/* Takes over a slot that has been marked free, to use it again later. */
void context_keep_slot(const struct block *block);

void context_adopt(struct context *context, struct span *span);
void context_disown(struct span *span);

/* The index of the first slot in the class's current span that has not been handed out. */
static inline size_t context_next_index(const struct context_class *class)
{
    return (size_t)(class->next.word - class->span->words);
}
