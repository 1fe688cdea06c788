/* Attributes and size arithmetic that every other file may use. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)

#define HOT_INLINE static inline __attribute__((always_inline))
#define NOINLINE __attribute__((noinline))
#define COLD __attribute__((cold, noinline))
#define EXPORT __attribute__((visibility("default")))
/* For declarations of data, which position-independent code would otherwise reach through the GOT. */
#define HIDDEN __attribute__((visibility("hidden")))

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define GIB ((size_t)1 << 30)

enum { CACHE_LINE = 64 };

/* SIZE_MAX stands for a product that is too large. */
static inline size_t saturating_product(size_t count, size_t size)
{
    size_t total;
    return __builtin_mul_overflow(count, size, &total) ? SIZE_MAX : total;
}

static inline bool is_power_of_two(size_t value)
{
    return value != 0 && (value & (value - 1)) == 0;
}

/* `alignment` is a power of two, here and below. */
static inline size_t align_down(size_t value, size_t alignment)
{
    return value & ~(alignment - 1);
}

/* The caller has bounded `value`, so that the sum cannot wrap. */
static inline size_t align_up(size_t value, size_t alignment)
{
    return align_down(value + alignment - 1, alignment);
}

static inline bool is_aligned(size_t value, size_t alignment)
{
    return (value & (alignment - 1)) == 0;
}

static inline size_t min_size(size_t a, size_t b)
{
    return a < b ? a : b;
}

static inline size_t max_size(size_t a, size_t b)
{
    return a > b ? a : b;
}

static inline size_t clamp_size(size_t value, size_t lowest, size_t highest)
{
    return min_size(max_size(value, lowest), highest);
}

/* How far `value` exceeds `bound`: zero when it does not, never a wrapped difference. */
static inline size_t excess_over(size_t value, size_t bound)
{
    return value > bound ? value - bound : 0;
}

/* `value` is not zero. */
static inline unsigned floor_log2(size_t value)
{
    return 63u - (unsigned)__builtin_clzll(value);
}
