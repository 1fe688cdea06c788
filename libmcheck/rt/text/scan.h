/* Reading the numbers in the kernel's own text, such as the files of /proc. */
#pragma once

#include <stdint.h>

enum number_base { DECIMAL = 10, HEXADECIMAL = 16 };

/* Moves `*text` past the digits, and past the one character that follows them. */
static inline uint64_t scan_number(const char **text, enum number_base base)
{
    for (uint64_t value = 0;;) {
        char next = **text;
        *text += next != '\0';
        if (next >= '0' && next <= '9')
            value = value * base + (uint64_t)(next - '0');
        else if (base == HEXADECIMAL && next >= 'a' && next <= 'f')
            value = value * base + (uint64_t)(next - 'a' + DECIMAL);
        else
            return value;
    }
}
