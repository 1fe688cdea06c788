/* Stops the other threads for a leak scan.  A helper process that shares our memory traces them: unlike a
 * signal, that cannot be blocked, runs nothing on their stacks, and gives all their registers. */
#pragma once

#include "libmcheck/rt/os/machine_thread.h"

struct stopped_thread {
    int id;
    int signal; /* one that it was about to take, and still must */
    bool running;
    struct thread_registers registers;
};

struct stopped_threads {
    struct stopped_thread *list;
    size_t count;

    void *mapping; /* holds the list and the helper's stack; NULL if there was no other thread */
    size_t mapping_length;
    size_t capacity;
    int process, caller, helper;
    uint32_t phase;
};

/* How many threads the process has, this one included; 0 if /proc does not say. */
size_t threads_count(void);

/* The caller blocks all signals first.  On failure every thread is running again. */
bool threads_stop(struct stopped_threads *threads);
void threads_resume(struct stopped_threads *threads);
