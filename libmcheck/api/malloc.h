/* The C allocation functions under names that nothing can interpose, and the names they are exported by. */
#pragma once

#include <stddef.h>

void *mcheck_malloc(size_t size);
void mcheck_free(void *pointer);
void *mcheck_calloc(size_t count, size_t size);
void *mcheck_realloc(void *pointer, size_t size);
void *mcheck_reallocarray(void *pointer, size_t count, size_t size);
void mcheck_free_sized(void *pointer, size_t size);
void mcheck_free_aligned_sized(void *pointer, size_t alignment, size_t size);
void *mcheck_memalign(size_t alignment, size_t size);
int mcheck_posix_memalign(void **result, size_t alignment, size_t size);
void *mcheck_valloc(size_t size);
void *mcheck_pvalloc(size_t size);
size_t mcheck_usable_size(void *pointer);

#define ALLOCATION_FUNCTIONS(X)                      \
    X(malloc, mcheck_malloc)                         \
    X(free, mcheck_free)                             \
    X(cfree, mcheck_free)                            \
    X(calloc, mcheck_calloc)                         \
    X(realloc, mcheck_realloc)                       \
    X(reallocarray, mcheck_reallocarray)             \
    X(free_sized, mcheck_free_sized)                 \
    X(free_aligned_sized, mcheck_free_aligned_sized) \
    X(memalign, mcheck_memalign)                     \
    X(aligned_alloc, mcheck_memalign)                \
    X(posix_memalign, mcheck_posix_memalign)         \
    X(valloc, mcheck_valloc)                         \
    X(pvalloc, mcheck_pvalloc)                       \
    X(malloc_usable_size, mcheck_usable_size)        \
    X(__libc_malloc, mcheck_malloc)                  \
    X(__libc_free, mcheck_free)                      \
    X(__libc_calloc, mcheck_calloc)                  \
    X(__libc_realloc, mcheck_realloc)                \
    X(__libc_reallocarray, mcheck_reallocarray)      \
    X(__libc_memalign, mcheck_memalign)              \
    X(__libc_valloc, mcheck_valloc)                  \
    X(__libc_pvalloc, mcheck_pvalloc)

/* Whichever the program uses: ours, unless it defines its own. */
void *bound_malloc(size_t size);
void *bound_aligned_alloc(size_t alignment, size_t size);
void *bound_realloc(void *pointer, size_t size);
void bound_free(void *pointer);
