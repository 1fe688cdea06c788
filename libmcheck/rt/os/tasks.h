/* The threads of a process as the kernel knows them, and the calls that stop them.  As in os.h, nothing here
 * allocates or changes errno; nor does it use thread-local data, except task_start_helper. */
#pragma once

#include "libmcheck/rt/os/machine_thread.h"
#include "libmcheck/rt/os/signals.h"

/* How many threads this process has; 0 if /proc does not say. */
size_t tasks_count(void);

/* Calls `visit` on each thread.  False if they cannot be listed, or as soon as `visit` returns false. */
bool tasks_each(int process, bool (*visit)(void *context, int thread), void *context);

enum task_state {
    TASK_GONE, /* ended, or one of the kernel's own workers: it will run none of the program's code */
    TASK_ASLEEP,
    TASK_BUSY, /* running, stopped, or in a wait that no signal ends */
};

enum task_state task_state(int process, int thread);

enum { SYSTEM_CALL_ARGUMENTS = 6 };

struct system_call {
    uint64_t number, arguments[SYSTEM_CALL_ARGUMENTS];
    uint64_t stack_pointer, next_instruction;
};

/* The call that a thread is asleep in; all zeros if it is in none, or /proc does not say. */
struct system_call task_system_call(int process, int thread);

/* Sleeps while `*word` is `value`, but for no more than `seconds` unless that is 0; it may return early.
 * These two also work between a process and its helper. */
void task_sleep_on(uint32_t *word, uint32_t value, unsigned seconds);
void task_wake_all(uint32_t *word);

/* A helper is a process that shares our memory, and that neither the program's wait() nor its SIGCHLD handler
 * sees.  When it ends, however it does, the kernel clears `*alive` and wakes those who sleep on it.
 * Returns its id, or -1. */
int task_start_helper(int (*function)(void *), void *argument, void *stack_top, uint32_t *alive);
void task_await_helper(int helper);

/* A helper's first call: it then ends with its parent, and leaves no core.  False if the parent is gone. */
bool task_become_helper(int parent);

/* Yama may let a process be traced only by its ancestors, and by the one tracer that it has named. */
bool task_tracing_needs_permission(void);
void task_allow_tracer(int helper);

/* Starts to trace a thread, and asks it to stop. */
bool task_seize(int thread);

/* Whether a seized thread has stopped.  `*signal` is then one that it was about to take, or 0. */
bool task_has_stopped(int thread, int *signal);
void task_release(int thread, int signal);

/* The kernel's form of struct sigaction. */
struct kernel_action {
    signal_handler *handler;
    unsigned long flags;
    void (*restorer)(void);
    uint64_t mask;
};

bool task_setxid_action(const struct kernel_action *action, struct kernel_action *previous);

/* Sends SETXID_SIGNAL with the code SI_QUEUE, which glibc's own handler ignores. */
bool task_send_setxid(int process, int thread);
