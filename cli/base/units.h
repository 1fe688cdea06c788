/* Sizes and counts for people.  Results are values, so `human_size(n).text` can be an argument of printf,
 * but must not be kept beyond that statement. */
#pragma once

#include "libmcheck/rt/text/text.h" /* plural */

enum { DECIMAL = 10, HEXADECIMAL = 16 }; /* the bases of numbers in text */

struct human {
    char text[32];
};

/* "13 B", "1.5 KiB", "234 MiB" */
struct human human_size(uint64_t bytes);
/* "1,234,567" */
struct human human_count(uint64_t count);

/* The same with a sign, for differences: "+1.5 KiB", "-1,234". */
struct human human_size_change(int64_t bytes);
struct human human_count_change(int64_t count);
