/* pthread_create and sigaltstack, through which each thread gets its stack for signals. */
#include "libmcheck/process/signal_stack.h"
#include "libmcheck/process/start.h"
#include "libmcheck/rt/export.h"
#include "libmcheck/rt/unwind/symbol.h"

#include <errno.h>
#include <pthread.h>

/* Handed to the new thread at the bottom of its signal stack. */
struct thread_start {
    void *(*routine)(void *);
    void *argument;
};

static void *start_thread(void *stack)
{
    struct thread_start *slot = stack, start = *slot;
    *slot = (struct thread_start){0}; /* a stale pointer would hide a leak */
    signal_stack_use(stack);
    return start.routine(start.argument); /* a tail call, so we are in none of the thread's stacks */
}

static int create_thread(pthread_t *thread, const pthread_attr_t *attributes, void *(*routine)(void *),
                         void *argument)
{
    process_start();
    struct thread_start *stack = signal_stack_new();
    if (!stack)
        return NEXT(pthread_create)(thread, attributes, routine, argument);
    *stack = (struct thread_start){routine, argument};
    int error = NEXT(pthread_create)(thread, attributes, start_thread, stack);
    if (error != 0)
        signal_stack_free(stack);
    return error;
}

static int set_signal_stack(const stack_t *wanted, stack_t *previous)
{
    int error = signal_stack_set(wanted, previous);
    if (error != 0)
        errno = error;
    return error != 0 ? -1 : 0;
}

EXPORT_AS(pthread_create, create_thread)
EXPORT_AS(sigaltstack, set_signal_stack)
