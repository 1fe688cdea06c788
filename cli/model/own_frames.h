/* Tells the frames that say whose bug a finding is from those that merely pass a call on: the system's, the
 * C++ library's, and wrappers of the allocator such as xmalloc. */
#pragma once

#include "cli/model/frame.h"

/* "std::vector::push_back" for "void std::vector<int>::push_back<int>(int&&)".  Both are interned. */
const char *function_bare_name(const char *function);

bool frame_is_cxx_library(const struct frame *frame);

/* Whether its name or its file marks the frame as a wrapper of the allocator, or as the C++ library's. */
bool frame_is_wrapper(const struct frame *frame);

enum { MOST_OWN_FRAMES = 8 };

struct own_frames {
    const struct frame *frames[MOST_OWN_FRAMES]; /* innermost first */
    size_t count;
};

/* The frames that identify a stack: the program's innermost few, each function once.  In a stack that has
 * none of the program's, the system's serve. */
struct own_frames own_frames_of(const struct call_stack *stack);
