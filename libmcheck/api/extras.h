/* glibc's functions for tuning and asking about the heap, and the names they are exported by. */
#pragma once

#include <malloc.h>
#include <stdio.h>

/* struct mallinfo2, which glibc declares only since 2.33. */
struct heap_information {
    size_t arena, ordblks, smblks, hblks, hblkhd, usmblks, fsmblks, uordblks, fordblks, keepcost;
};

int mcheck_mallopt(int parameter, int value);
int mcheck_trim(size_t pad);
struct mallinfo mcheck_mallinfo(void);
struct heap_information mcheck_mallinfo2(void);
void mcheck_print_statistics(void);
int mcheck_write_information(int flags, FILE *stream);

#define EXTRA_FUNCTIONS(X)                   \
    X(mallopt, mcheck_mallopt)               \
    X(malloc_trim, mcheck_trim)              \
    X(mallinfo, mcheck_mallinfo)             \
    X(mallinfo2, mcheck_mallinfo2)           \
    X(malloc_stats, mcheck_print_statistics) \
    X(malloc_info, mcheck_write_information) \
    X(__libc_mallopt, mcheck_mallopt)        \
    X(__libc_mallinfo, mcheck_mallinfo)
