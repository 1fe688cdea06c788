/* The general path of realloc, short of moving the block: and the rules for when it must move. */
#pragma once

#include "libmcheck/arena/call.h"

/* A block stays in its slot while it fits with `slack` bytes to spare, and fills half of it. */
HOT_INLINE bool resize_fits(size_t size, size_t slot_size, size_t slack)
{
    enum { TOO_SMALL_TO_MATTER = 32 };
    return size < slot_size && slot_size - size >= slack && slot_size - size <= size + TOO_SMALL_TO_MATTER;
}

/* A block that grows by small steps gets room for more of them, so that its growth takes linear time. */
HOT_INLINE size_t resize_room(size_t old_size, size_t size)
{
    return size > old_size && size - old_size < old_size / 8 ? size + size / 4 : size;
}

struct resizing {
    void *resized;    /* the block, if it now has the new size; else NULL, and the rest says how to move it */
    bool is_a_block;  /* if not, `call` has failed */
    bool was_guarded; /* and not merely as a sample */
    struct context *context;
    size_t old_size;
    size_t room;
};

/* A damaged block makes `call` fail, and is left for the caller to move. */
struct resizing heap_resize(struct call *call, void *pointer, size_t size);
