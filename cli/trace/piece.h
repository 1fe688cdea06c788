/* Cuts pieces off a chunk that its process is still appending to.  Each piece is a chunk in its own right, so
 * a trace can be kept up to date without writing any record twice. */
#pragma once

#include "libmtrace/format.h"

/* How much longer than its chunk a piece can be.  As many bytes past the chunk's end must be readable. */
enum { PIECE_MARGIN = 64 };

/* Where the last piece of a chunk ended, and what decoding had reached there.  It starts as zeros. */
struct piece_cursor {
    uint32_t offset; /* from the first record */
    uint32_t thread;
    uint64_t address, time;
};

/* Makes `piece` of the new records that lie wholly in the first `size` bytes of `chunk`.  False if there are
 * none.  The caller sets its sequence number and checksum. */
bool piece_cut(const struct trace_chunk *chunk, size_t size, struct piece_cursor *cursor,
               struct trace_chunk *piece);

/* The same for all that is left of a finished chunk, whether or not it makes sense. */
bool piece_cut_rest(const struct trace_chunk *chunk, const struct piece_cursor *cursor,
                    struct trace_chunk *piece);
