/* The slow path of realloc, short of finding a new block. */
#pragma once

#include "libmcheck/arena/call.h"

struct resizing {
    void *resized;   /* the block, if it now has the new size; else NULL, and the rest says how to move it */
    bool is_a_block; /* if not, `call` has failed */
    bool guarded;
    struct context *context;
    size_t old_size;
    size_t room;
};

/* A damaged block makes `call` fail, and is left for the caller to move.  So is one that is or
 * is to be `guarded`. */
struct resizing heap_resize(struct call *call, void *pointer, size_t size, bool guarded);

/* As memcpy, but it writes no page of zeros over another, so that a sparse block stays sparse. */
void resize_copy(char *to, const char *from, size_t size);
