/* Which parts of a process's mappings are roots for a leak scan, in the process itself or in its core.  The
 * allocator's own memory is not.  Nor is stale stack, which would hide leaks: what lies below a thread's
 * stack pointer, and the stacks of ended threads, which glibc keeps for reuse. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define ROOTS_NO_THREAD SIZE_MAX

enum {
    STACK_RED_ZONE = 128, /* a leaf function may keep its variables this far below the stack pointer */
    ROOTS_LONGEST_READ = 4096,
};

struct root_range {
    uint64_t start, end;
};

struct root_thread {
    uint64_t stack_pointer;
    uint64_t thread_pointer; /* 0 if unknown */
    uint64_t red_zone;       /* STACK_RED_ZONE, or 0 for a thread that is known to be making a call */
};

struct root_mapping {
    uint64_t start, end;
    bool is_main_stack;
    bool follows_guard; /* an inaccessible mapping ends where this starts */
};

struct root_finder {
    void *context;
    /* All `size` bytes at `address`, good until the next call of `read` or `found`; or NULL. */
    const void *(*read)(void *context, uint64_t address, size_t size);
    /* Takes a root, with the thread whose stack pointer is in it, or ROOTS_NO_THREAD. */
    void (*found)(void *context, struct root_range range, size_t thread);

    size_t thread_count; /* 0 if the threads are unknown: then no stack is taken for an ended thread's */
    struct root_thread (*thread)(void *context, size_t index);

    size_t owned_count; /* the allocator's ranges, by address */
    struct root_range (*owned)(void *context, size_t index);
    size_t next_owned; /* zero at first */
};

/* Calls `found` on each root in a mapping.  Mappings must be given in address order. */
void roots_in_mapping(struct root_finder *finder, struct root_mapping mapping);
