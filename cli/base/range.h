/* Sorted arrays of ranges that do not overlap.  An element is any struct that starts like `struct range`. */
#pragma once

#include <glib.h>
#include <stdint.h>
#include <string.h>

#include "cli/base/order.h"

struct range {
    uint64_t start, end;
};

static inline void *range_element(const GArray *array, size_t element_size, size_t index)
{
    return array->data + index * element_size;
}

/* The index of the first element that ends after `address`, or the array's length. */
static inline size_t range_search(const GArray *array, size_t element_size, uint64_t address)
{
    size_t low = 0, high = array->len;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        struct range range;
        memcpy(&range, range_element(array, element_size, middle), sizeof range);
        if (range.end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The first element that has any of [start, end), or NULL. */
static inline void *range_overlapping(const GArray *array, size_t element_size, uint64_t start, uint64_t end)
{
    size_t index = range_search(array, element_size, start);
    if (index == array->len)
        return NULL;
    uint64_t *element = range_element(array, element_size, index);
    return *element < end ? element : NULL;
}

#define RANGE_AT(array, type, address) \
    ((type *)range_overlapping(array, sizeof(type), address, (address) + 1))

/* Orders any structs that open with a 64-bit start. */
static inline int compare_starts(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return COMPARE(a, b);
}
