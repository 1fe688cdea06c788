/* What the threads of an x86-64 process have to do with its allocator: where their thread-local variables
 * are, and which of them were stopped inside it.  The half-made changes of such a thread are not damage. */
#pragma once

#include "cli/heaps/heap.h"
#include "cli/heaps/libc.h"

/* A thread-local variable is at the same place in every thread, so this many are enough to find it. */
enum { THREADS_SEARCHED = 64 };

struct activity {
    const struct target *target;
    const struct target_module *module; /* that has the allocator's code */
    bool *inside;                       /* for each thread */
    size_t inside_count;
    size_t excuses_given;
    GArray *held; /* the words that those threads have at hand, in order; made on first use */
};

/* Errs towards "inside": in a program with the allocator linked in, any running thread may be. */
void activity_init(struct activity *activity, const struct target *target,
                   const struct target_module *module);
void activity_clear(struct activity *activity);

static inline bool activity_is_inside(const struct activity *activity, const struct thread *thread)
{
    return activity->inside[thread - activity->target->threads];
}

/* Whether any thread may be inside.  Without the threads' records, one may. */
static inline bool activity_any(const struct activity *activity)
{
    return activity->inside_count > 0 || activity->target->thread_count == 0;
}

/* For a record whose blocks cannot be read.  It is damage, unless it was cut from the core or a thread may
 * have been changing it. */
void activity_lose_record(struct activity *activity, struct heap_model *heap, uint64_t address,
                          bool is_in_core, uint16_t arena, const char *structure, const char *problem);

/* Whether a thread that is inside points into [start, end], from a register or its innermost frames.  A
 * thread cannot be changing a record without doing so. */
bool activity_touches(struct activity *activity, uint64_t start, uint64_t end);

/* Tells the heap if the process died in the allocator's library.  Not for one that has other code, as libc
 * does. */
void activity_place_crash(const struct activity *activity, struct heap_model *heap);

/* How far below each thread's pointer a thread-local variable is, or 0.  It is the nearest word, in any of
 * the first threads, that is not 0 and passes the test. */
uint64_t find_thread_local(const struct target *target, word_test *test, void *context);
