/* Large blocks: each has a span to itself, in a heap. */
#pragma once

#include "libmcheck/arena/arena.h"

/* A span of one slot that holds `room` bytes at this alignment, or NULL. */
struct span *large_take(struct arena *arena, struct call *call, size_t room, size_t alignment);

/* Gives a claimed block more room where it lies, if nothing live is in the way. */
bool large_extend(struct call *call, struct span *span, size_t room);
