/* A core without its zeros, so that a fuzzer's changes land on words that mean something: a header, then
 * runs, each followed by its words. */
#pragma once

#include <stdint.h>

enum { PACKED_MAGIC = 0x4b434150 /* "PACK" */ };

struct packed_header {
    uint32_t magic;
    uint32_t size; /* of the core, in bytes */
};

struct packed_run {
    uint32_t first, count; /* in 8-byte words */
};
