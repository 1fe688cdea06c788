/* Alternate signal stacks, without which no handler can run after a stack overflow.  Under `heapward run`,
 * every thread has one of ours whenever it has none of the program's.  The program is never shown it. */
#pragma once

#include <signal.h>

/* Gives the calling thread its stack, and enables signal_stack_new. */
void signal_stacks_start(void);

/* The lowest address of a stack for a thread that is about to be made, or NULL if it is to have none. */
void *signal_stack_new(void);
void signal_stack_free(void *stack);

/* Called by the new thread.  Once the thread has exited, its stack goes to a later one. */
void signal_stack_use(void *stack);

/* sigaltstack, but returning 0 or an errno value. */
int signal_stack_set(const stack_t *wanted, stack_t *previous);

/* Calls the function with room enough.  A signal stack of the program's is sized for its own handler alone,
 * so on one of those the call moves to ours.  The caller has blocked signals, which would overwrite its
 * frames. */
void signal_stack_call(void (*function)(void *), void *argument);
