/* Which part of a thread's stack can hold a root.  What lies below the stack pointer, or on the stack of a
 * thread that has ended, is stale, and would hide leaks. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
    STACK_RED_ZONE = 128,           /* a leaf function may keep its variables this far below the pointer */
    THREAD_DESCRIPTOR_REACH = 4096, /* glibc's record of a thread starts this near the top of its stack */
};

/* Given the last THREAD_DESCRIPTOR_REACH bytes of a mapping that ends at `end`, returns the address of the
 * thread's record there, or 0.  glibc keeps the stacks of ended threads for reuse, and the record still owns
 * blocks.  It is recognised on x86-64 only; elsewhere the whole mapping stays a root. */
uint64_t thread_descriptor_in(const void *top, uint64_t end);
