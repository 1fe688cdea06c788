/* Runs a plan under each of several allocators, and measures it. */
#pragma once

#include "cli/trace/plan.h"

#define SYSTEM_ALLOCATOR "glibc"

struct replay_result {
    const char *allocator; /* as the user named it */
    char *library;         /* the file that malloc came from */
    char *failure;         /* a sentence, or NULL */
    /* The medians of the runs. */
    double seconds, cpu_seconds;
    uint64_t peak_rss;
};

/* An array of struct replay_result: glibc's, and one for each of `allocators`.  The runs take turns, so that
 * a change in the machine's speed falls on all alike.  A name that gives no allocator is an error; an
 * allocator that crashes or runs out of memory is a result. */
GArray *replay_all(const struct plan *plan, char *const *allocators, unsigned runs, GError **error);
