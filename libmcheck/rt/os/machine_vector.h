/* Sixteen bytes at a time, with the instructions that every processor of the architecture has. */
#pragma once

#include "libmcheck/rt/base.h"

typedef uint8_t vector __attribute__((vector_size(16)));
typedef uint8_t unaligned_vector __attribute__((vector_size(16), aligned(1), may_alias));

static inline vector vector_load(const void *from)
{
    return *(const unaligned_vector *)from;
}

static inline void vector_store(void *to, vector value)
{
    *(unaligned_vector *)to = value;
}

/* The first `count` bytes of `head`, and the rest of `tail`. */
static inline vector vector_splice(vector head, vector tail, size_t count)
{
    const vector positions = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    vector from_head = (vector)(positions < (uint8_t)count);
    return (head & from_head) | (tail & ~from_head);
}

#if defined(__x86_64__)

/* Whether the bytes are equal from position `first` to the end. */
static inline bool vector_equal_from(vector a, vector b, size_t first)
{
    typedef char bytes __attribute__((vector_size(16)));
    unsigned different = (unsigned)__builtin_ia32_pmovmskb128((bytes)(a == b)) ^ 0xffffu;
    return different >> first == 0;
}

#else

#include <arm_neon.h>

static inline bool vector_equal_from(vector a, vector b, size_t first)
{
    /* Narrowing leaves four bits for each byte. */
    uint8x8_t different = vshrn_n_u16((uint16x8_t)(a != b), 4);
    return vget_lane_u64(vreinterpret_u64_u8(different), 0) >> 4 * first == 0;
}

#endif

static inline bool vector_equal(vector a, vector b)
{
    return vector_equal_from(a, b, 0);
}
