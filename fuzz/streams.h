/* For the parsers' harnesses: an input as a file, and somewhere for output to go. */
#pragma once

#include "fuzz/require.h"

#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

/* A descriptor, at the file's start. */
static inline int file_holding(const uint8_t *data, size_t size)
{
    int descriptor = memfd_create("input", MFD_CLOEXEC);
    REQUIRE(descriptor >= 0 && pwrite(descriptor, data, size, 0) == (ssize_t)size, "no file for the input");
    return descriptor;
}

static inline FILE *nowhere(void)
{
    static FILE *stream;
    if (!stream)
        stream = fopen("/dev/null", "we");
    return stream;
}
