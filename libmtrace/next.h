/* The allocator that comes after us: glibc's, or another that is preloaded or linked. */
#pragma once

#include "libmcheck/rt/base.h"

struct next_allocator {
    void *(*malloc)(size_t);
    void (*free)(void *);
    void *(*calloc)(size_t, size_t);
    void *(*realloc)(void *, size_t);
    void *(*memalign)(size_t, size_t);
    int (*posix_memalign)(void **, size_t, size_t);
    void *(*aligned_alloc)(size_t, size_t);
    void *(*valloc)(size_t);
    void *(*pvalloc)(size_t);
    /* These two are NULL unless they come with `malloc`. */
    void (*free_sized)(void *, size_t);
    void (*free_aligned_sized)(void *, size_t, size_t);
};

extern HIDDEN struct next_allocator next;

void next_find(void);

/* Whether a function lies in the same module as the next malloc. */
bool next_owns(const void *function);
