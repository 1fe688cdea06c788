#include "libmcheck/rt/bitmap.h"

enum { WORD_BITS = 64 };

/* The word, with a 1 wherever it has `value`. */
HOT_INLINE uint64_t matches(const uint64_t *map, size_t bit, bool value)
{
    return map[bit / WORD_BITS] ^ ((uint64_t)value - 1);
}

size_t bitmap_assign(uint64_t *map, size_t first, size_t limit, bool value)
{
    size_t changed = 0;
    while (first < limit) {
        size_t count = min_size(WORD_BITS - first % WORD_BITS, limit - first);
        uint64_t range = UINT64_MAX >> (WORD_BITS - count) << first % WORD_BITS;
        uint64_t flips = matches(map, first, !value) & range;
        map[first / WORD_BITS] ^= flips;
        changed += flips == range ? count : flips ? (size_t)__builtin_popcountll(flips) : 0;
        first += count;
    }
    return changed;
}

HOT_INLINE size_t next_with(const uint64_t *map, size_t first, size_t limit, bool value)
{
    for (; first < limit; first = align_down(first, WORD_BITS) + WORD_BITS) {
        uint64_t bits = matches(map, first, value) >> first % WORD_BITS;
        if (bits)
            return min_size(first + (size_t)__builtin_ctzll(bits), limit);
    }
    return limit;
}

size_t bitmap_next(const uint64_t *map, size_t first, size_t limit, bool value)
{
    return next_with(map, first, limit, value);
}

size_t bitmap_find_run(const uint64_t *map, size_t first, size_t limit, size_t count, bool value)
{
    for (;;) {
        first = next_with(map, first, limit, value);
        if (limit - first < count)
            return limit;
        size_t end = next_with(map, first, first + count, !value);
        if (end == first + count)
            return first;
        first = end;
    }
}

size_t bitmap_end_of_last(const uint64_t *map, size_t limit, bool value)
{
    for (; limit > 0; limit = align_down(limit - 1, WORD_BITS)) {
        uint64_t bits = matches(map, limit - 1, value) << (WORD_BITS - 1 - (limit - 1) % WORD_BITS);
        if (bits)
            return limit - (size_t)__builtin_clzll(bits);
    }
    return 0;
}
