/* Finds and loads the chunks of a trace file, raw or as `heapward trace` compresses it.  Whatever is not a
 * chunk is stepped over.  A chunk is at most TRACE_LARGEST_CHUNK bytes, and one is in memory at a time. */
#pragma once

#include "cli/base/error.h"
#include "libmtrace/format.h"

/* Bare headers that only a collector writes. */
enum {
    TRACE_CHUNK_CHECKPOINT = TRACE_CHUNK_END + 1, /* every call before its time is in the chunks before it */
    TRACE_CHUNK_LAST_SEEN, /* its image, which never called exit, still ran at its time */
};

struct chunk_place {
    struct trace_chunk header;
    uint64_t offset;     /* of the chunk, or of its zstd frame */
    uint32_t frame_size; /* 0 if it is not compressed */
};

/* What was wrong with a file.  It grows as chunks are loaded. */
struct chunk_faults {
    uint64_t foreign_bytes; /* that belong to no chunk */
    uint64_t damaged;       /* chunks */
    unsigned later_version; /* of a chunk that we cannot read, or 0 */
    bool cut_short;         /* within a chunk */
    bool lacks_end;         /* a BEGIN chunk has no END */
};

struct chunk_file {
    int descriptor;
    uint64_t size;
    uint64_t checkpoint; /* the time of the last one, or 0 */
    struct chunk_faults faults;
    struct ZSTD_DCtx_s *decompressor;
    uint8_t *frame;
};

/* A chunk's records.  TRACE_LONGEST_EVENT and 8 more bytes past `end` can be read, and are zero. */
struct chunk_bytes {
    uint8_t *buffer;
    size_t capacity;
    const uint8_t *next, *end;
};

bool chunk_header_is_valid(const struct trace_chunk *header);

/* Whether the first bytes of a file are a chunk's or a label's. */
bool chunks_start_with(const uint8_t *bytes, size_t size);

/* Every chunk, in the file's order, as an array of struct chunk_place. */
GArray *chunks_find(struct chunk_file *file);

/* A damaged chunk has no records, and one that is cut short has the first of them. */
void chunk_load(struct chunk_file *file, const struct chunk_place *place, struct chunk_bytes *bytes);

void chunk_file_close(struct chunk_file *file);
