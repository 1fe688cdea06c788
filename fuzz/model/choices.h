/* A source of choices: the bytes of a fuzzer's input, which read as zero once they run out, or else a
 * seeded generator that never does. */
#pragma once

#include "libmcheck/rt/base.h"
#include "libmcheck/rt/random.h"

#include <limits.h>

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

/* False for a byte of zero, so that an input that has run out does the usual thing. */
static inline bool choose_one_in(struct choices *choices, size_t odds)
{
    return choose_below(choices, odds) == odds - 1;
}

/* Most often one of the first few.  A program is short, and its steps must meet on the same things. */
static inline size_t choose_low(struct choices *choices, size_t bound)
{
    size_t byte = choose_byte(choices);
    return byte * byte * byte * bound >> 3 * CHAR_BIT;
}

/* How many times to do a thing: mostly a few, which is quick, and at most enough to make a thread busy. */
static inline size_t choose_count(struct choices *choices)
{
    static const uint16_t counts[] = {1, 2, 2, 3, 3, 4, 6, 9, 12, 17, 24, 33, 65, 130, 260, 520};
    return CHOOSE_FROM(choices, counts);
}
