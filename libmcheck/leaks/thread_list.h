/* The other threads of this process while a leak scan keeps them stopped, and the search for them that both
 * ways of stopping them share. */
#pragma once

#include "libmcheck/rt/os/tasks.h"

struct stopped_thread {
    int id;
    bool stopped;            /* a thread that ends instead stays in the list, with no registers */
    int signal;              /* under ptrace: one that it was about to take, and still must */
    struct system_call call; /* before a signal: the call that it was asleep in */
    struct thread_registers registers;
};

struct stop_method {
    /* Each returns false if it failed.  One asks a thread to stop, and the other sees whether it has. */
    bool (*ask)(int process, struct stopped_thread *thread);
    bool (*has_stopped)(struct stopped_thread *thread);
};

/* It lies at the start of a mapping of its own, which its user unmaps. */
struct thread_list {
    size_t length; /* of the mapping */
    size_t count, capacity;
    int process, caller;
    struct stopped_thread threads[];
};

/* An empty list, with room for `expected` threads and for those that may start meanwhile; or NULL. */
struct thread_list *thread_list_new(size_t expected);

/* Adds every thread but the one that made the list, and stops it.  After a failure some may be stopped. */
bool thread_list_stop(struct thread_list *list, const struct stop_method *method);
