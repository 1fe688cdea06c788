/* The trace format, which heapward-trace(5) describes.  All numbers are little-endian.
 *
 * A trace is a row of chunks.  Each says which process image and which stream it belongs to, and its records
 * decode without any other chunk.  A record's first byte is written last, and zero ends the records. */
#pragma once

#include <string.h>

#include "libmcheck/rt/base.h"

#define TRACE_MAGIC "\x89HWTRACE"

enum { TRACE_VERSION = 1, TRACE_LARGEST_CHUNK = 1 << 20, TRACE_CHUNK_ALIGNMENT = 8 };

enum trace_chunk_kind {
    TRACE_CHUNK_PROCESS = 1, /* a struct trace_process */
    TRACE_CHUNK_DEFINITIONS, /* modules and frames */
    TRACE_CHUNK_EVENTS,      /* the calls of one thread at a time */
    TRACE_CHUNK_BEGIN,       /* `heapward trace` puts these two around what it collects; */
    TRACE_CHUNK_END,         /* in the second, `sequence` counts the chunks before it */
};

struct trace_chunk {
    char magic[8];
    uint16_t version;
    uint8_t kind;
    uint8_t sealed; /* it will not change again, and `checksum` is set */
    uint32_t size;  /* with this header */
    uint64_t image; /* a random number that names the process image */
    uint32_t stream, sequence;
    uint64_t time;     /* CLOCK_MONOTONIC in nanoseconds, at or before the first record */
    uint64_t checksum; /* of what follows the header */
};

/* Why a process went on without being recorded. */
enum trace_cut { TRACE_WHOLE, TRACE_CUT_BY_LIMIT, TRACE_CUT_BY_SYSTEM, TRACE_CUT_BY_COLLECTOR };

struct trace_process {
    uint32_t pid, parent;
    uint64_t sample_bytes;
    uint64_t exit_time;   /* 0 unless it called exit */
    uint32_t chunk_count; /* of definitions and events */
    uint16_t depth;
    uint8_t cut;    /* an enum trace_cut; the collector sets it too, which ends the recording */
    uint8_t forked; /* it began with its parent's blocks */
    uint32_t command_size;
    uint32_t reserved;
    /* Then the command: arguments, each ended by a NUL. */
};

/* In a compressed trace, this skippable zstd frame comes before each chunk's own frame. */
#define TRACE_LABEL_MAGIC 0x184d2a58u
struct trace_label {
    uint32_t magic, size; /* of the rest of the label */
    uint32_t frame_size, reserved;
    struct trace_chunk chunk;
};

/* Definitions. */

enum { TRACE_DEFINE_MODULE = 1, TRACE_DEFINE_FRAME };

struct __attribute__((packed)) trace_module {
    uint8_t tag, build_id_size;
    uint16_t number, path_size;
    uint64_t bias;
    /* Then the build ID, and the path. */
};

/* Stack `number` is stack `inner` with this frame outside it. */
struct __attribute__((packed)) trace_frame {
    uint8_t tag;
    uint16_t module;
    uint32_t number, inner;
    uint64_t address; /* inside the calling instruction */
};

/* Events.  The bits of the first byte, with a for the width of the address and s for that of the size:
 *   1ffssaaa  allocation: [function and alignment if f is 3,] address, size, stack
 *   01fffaaa  release: address
 *   00001aaa  time: nanoseconds since the last
 *   00010000  thread: its ID */

enum {
    TRACE_TAG_ALLOCATION = 0x80,
    TRACE_TAG_RELEASE = 0x40,
    TRACE_TAG_THREAD = 0x10,
    TRACE_TAG_TIME = 0x08,
    TRACE_WIDTH_MASK = 7,
    TRACE_SIZE_SHIFT = 3,
    TRACE_SIZE_MASK = 3,
    TRACE_FUNCTION_SHIFT = 5,
    TRACE_RELEASE_SHIFT = 3,
    TRACE_STACK_BYTES = 3,
    TRACE_LONGEST_EVENT = 1 + 1 + 8 + 8 + 8 + TRACE_STACK_BYTES,
};

enum trace_function {
    TRACE_MALLOC,
    TRACE_CALLOC,
    TRACE_REALLOC,
    TRACE_MEMALIGN, /* from here on, the function and the alignment are spelled out */
    TRACE_POSIX_MEMALIGN,
    TRACE_ALIGNED_ALLOC,
    TRACE_VALLOC,
    TRACE_PVALLOC,
    TRACE_NEW,
    TRACE_NEW_ARRAY,
    TRACE_FUNCTIONS
};

enum trace_release {
    TRACE_FREE,
    TRACE_RESIZE, /* the first half of a realloc; the stream's next allocation is the second */
    TRACE_REALLOC_TO_ZERO,
    TRACE_DELETE,
    TRACE_DELETE_ARRAY,
    TRACE_RELEASES
};

/* A number takes 0 to 6 bytes, or 8, for which the code is 7. */
HOT_INLINE unsigned trace_width_code(uint64_t number)
{
    if (likely(number <= UINT32_MAX >> 8))
        return (unsigned)(number > 0) + (number > UINT8_MAX) + (number > UINT16_MAX);
    return (unsigned)min_size(floor_log2(number) / 8 + 1, TRACE_WIDTH_MASK);
}

HOT_INLINE unsigned trace_width(unsigned code)
{
    return code + (code + 1) / 8;
}

/* A size takes 1 << code bytes. */
HOT_INLINE unsigned trace_size_code(uint64_t size)
{
    return (unsigned)(size > UINT8_MAX) + (size > UINT16_MAX) + (size > UINT32_MAX);
}

/* An address is stored as its distance from the previous one in the chunk: the sixteens, with the sign moved
 * to the lowest bit, and the remainder in the highest four bits, where it is nearly always zero. */
HOT_INLINE uint64_t trace_pack_distance(uint64_t distance)
{
    int64_t sixteens = (int64_t)distance >> 4;
    return ((uint64_t)sixteens << 1 ^ (uint64_t)(sixteens >> 63)) | distance << 60;
}

HOT_INLINE uint64_t trace_unpack_distance(uint64_t packed)
{
    return ((packed << 4 >> 5) ^ -(packed & 1)) << 4 | packed >> 60;
}

/* Fletcher's sum over 8-byte words; trailing zeros do not count, so that they can be left out. */
static inline uint64_t trace_checksum(const struct trace_chunk *chunk)
{
    const uint8_t *bytes = (const uint8_t *)(chunk + 1);
    uint64_t sum = 0, weighted = 0;
    for (size_t left = (chunk->size - sizeof *chunk) / sizeof sum; left > 0; left--) {
        uint64_t word;
        memcpy(&word, bytes + (left - 1) * sizeof word, sizeof word);
        sum += word;
        weighted += sum;
    }
    return sum ^ (weighted << 32 | weighted >> 32);
}

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "stored layout");
_Static_assert(sizeof(struct trace_chunk) == 48, "stored layout");
_Static_assert(sizeof(struct trace_process) == 40, "stored layout");
_Static_assert(sizeof(struct trace_label) == 64, "stored layout");
_Static_assert(sizeof(struct trace_module) == 14, "stored layout");
_Static_assert(sizeof(struct trace_frame) == 19, "stored layout");
