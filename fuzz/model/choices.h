/* A source of choices: the bytes of a fuzzer's input, which read as zero once they run out, or else a
 * seeded generator that never does. */
#pragma once

#include "libmcheck/heap/random.h"
#include "libmcheck/rt/base.h"

struct choices {
    const uint8_t *bytes; /* NULL for the generator */
    size_t left;
    uint64_t state;
};

static inline uint8_t choose_byte(struct choices *choices)
{
    if (!choices->bytes)
        return (uint8_t)random_next(&choices->state);
    if (choices->left == 0)
        return 0;
    choices->left--;
    return *choices->bytes++;
}

/* `bound` is at most 65536. */
static inline size_t choose_below(struct choices *choices, size_t bound)
{
    size_t value = choose_byte(choices);
    if (bound > UINT8_MAX + 1)
        value |= (size_t)choose_byte(choices) << 8;
    return value % bound;
}

#define CHOOSE_FROM(choices, array) ((array)[choose_below(choices, COUNT_OF(array))])
