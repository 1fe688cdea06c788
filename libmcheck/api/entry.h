/* The bodies that the exported functions share.  They are macros because the caller is known only in the
 * exported function itself, and should be worked out only if the hot path declines. */
#pragma once

#include "libmcheck/heap/hot.h"
#include "libmcheck/process/requests.h"

/* In registers, rather than as a struct caller, so that the call is a jump. */
void *allocate_for(size_t size, enum family family, uintptr_t ip, uintptr_t sp, uintptr_t bp);
void release_for(void *pointer, enum family family, size_t given_size, uintptr_t ip, uintptr_t sp,
                 uintptr_t bp);

#define CALLER_IN_REGISTERS() CALLER().ip, CALLER().sp, CALLER().bp

#define ALLOCATE(size, family) \
    (hot_allocate(size, family, CALLER().ip) ?: allocate_for(size, family, CALLER_IN_REGISTERS()))

#define RELEASE(pointer, family, given_size)                                 \
    do {                                                                     \
        if (likely(pointer) && unlikely(!hot_free(pointer, CALLER().ip)))    \
            release_for(pointer, family, given_size, CALLER_IN_REGISTERS()); \
    } while (0)

/* `alignment` is a power of two. */
void *allocate_aligned(size_t size, size_t alignment, enum family family, struct caller caller);

/* Whether the program's malloc is ours, and not one that it has brought along. */
bool malloc_is_ours(void);
