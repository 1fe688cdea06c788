/* Writing and comparing canaries and poison.  A pattern repeats at every multiple of PATTERN_SIZE in the
 * program's memory, so an aligned chunk is one vector. */
#pragma once

#include "libmcheck/format/layout.h"
#include "libmcheck/rt/os/machine_vector.h"

#include <string.h>

/* What a thinned slot has in place of poison. */
static const uint8_t zero_pattern[PATTERN_SIZE];

/* The offset of the first of `size` bytes that differs from the pattern, or `size`.  The bytes lie at
 * `address` in the program, though perhaps elsewhere in this process. */
static inline size_t pattern_match(const uint8_t *pattern, const uint8_t *bytes, uint64_t address,
                                   size_t size)
{
    size_t at = 0;
    for (; at < size && !is_aligned(address + at, PATTERN_SIZE); at++)
        if (bytes[at] != pattern[(address + at) % PATTERN_SIZE])
            return at;
    vector wanted = vector_load(pattern);
    for (; size - at >= 4 * (size_t)PATTERN_SIZE; at += 4 * (size_t)PATTERN_SIZE) {
        vector differences = {0};
#pragma GCC unroll 4
        for (size_t chunk = 0; chunk < 4; chunk++)
            differences |= vector_load(bytes + at + chunk * PATTERN_SIZE) ^ wanted;
        if (!vector_equal(differences, (vector){0}))
            break;
    }
    while (size - at >= PATTERN_SIZE && vector_equal(vector_load(bytes + at), wanted))
        at += PATTERN_SIZE;
    while (at < size && bytes[at] == pattern[(address + at) % PATTERN_SIZE])
        at++;
    return at;
}

static inline void pattern_fill(const uint8_t *pattern, char *start, size_t size)
{
    char *end = start + size;
    for (; start < end && !is_aligned((uintptr_t)start, PATTERN_SIZE); start++)
        *start = (char)pattern[(uintptr_t)start % PATTERN_SIZE];
    vector wanted = vector_load(pattern);
#pragma GCC unroll 4
    for (; end - start >= PATTERN_SIZE; start += PATTERN_SIZE)
        vector_store(start, wanted);
    for (; start < end; start++)
        *start = (char)pattern[(uintptr_t)start % PATTERN_SIZE];
}

/* Never 0, 0xff or ASCII, which are what programs most often write.  Read as a pointer, eight of these are
 * not a valid address. */
enum { LOWEST_PATTERN_BYTE = 0x80, PATTERN_BYTES = 0xff - LOWEST_PATTERN_BYTE };

/* What new blocks hold above the fast level.  It differs from the canary in every byte. */
static inline void pattern_junk(const uint8_t *canary, uint8_t junk[PATTERN_SIZE])
{
    for (size_t i = 0; i < PATTERN_SIZE; i++)
        junk[i] = (uint8_t)(LOWEST_PATTERN_BYTE + (canary[i] + PATTERN_BYTES / 2) % PATTERN_BYTES);
}
