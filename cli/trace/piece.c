#include "cli/trace/piece.h"

#include "cli/base/file.h"
#include "cli/trace/record.h"

static const uint8_t *records_of(const struct trace_chunk *chunk)
{
    return (const uint8_t *)(chunk + 1);
}

static uint8_t *put(uint8_t *at, const void *bytes, size_t size)
{
    return mempcpy(at, bytes, size);
}

/* An address is stored as a distance from the one before it, and a chunk's first as a distance from 0.  So
 * this copies the events up to the first call's address, rewrites that, and moves `*from` past it. */
static uint8_t *put_opening(uint8_t *out, const uint8_t **from, const uint8_t *end,
                            const struct piece_cursor *cursor)
{
    *out++ = TRACE_TAG_THREAD;
    out = put(out, &cursor->thread, sizeof cursor->thread);
    const uint8_t *call = *from;
    while (call < end && *call != 0 && *call < TRACE_TAG_RELEASE)
        call +=
            1 + (*call == TRACE_TAG_THREAD ? sizeof cursor->thread : trace_width(*call & TRACE_WIDTH_MASK));
    if (call >= end || *call == 0)
        return out;
    bool has_alignment =
        *call >> TRACE_FUNCTION_SHIFT == (TRACE_TAG_ALLOCATION >> TRACE_FUNCTION_SHIFT | TRACE_MEMALIGN);
    const uint8_t *field = call + 1 + (has_alignment ? 1 + sizeof(uint64_t) : 0);
    uint8_t *tag = out + (call - *from);
    out = put(out, *from, (size_t)(field - *from));
    uint64_t distance = record_number(&field, trace_width(*call & TRACE_WIDTH_MASK));
    uint64_t packed = trace_pack_distance(cursor->address + trace_unpack_distance(distance));
    *tag = (uint8_t)((*call & ~(unsigned)TRACE_WIDTH_MASK) | trace_width_code(packed));
    *from = field;
    return put(out, &packed, trace_width(trace_width_code(packed)));
}

static void fill_piece(const struct trace_chunk *chunk, const struct piece_cursor *cursor, const uint8_t *end,
                       struct trace_chunk *piece)
{
    const uint8_t *from = records_of(chunk) + cursor->offset;
    uint8_t *out = (uint8_t *)(piece + 1);
    *piece = *chunk;
    if (chunk->kind == TRACE_CHUNK_EVENTS && cursor->offset > 0) {
        piece->time = cursor->time;
        out = put_opening(out, &from, end, cursor);
    }
    if (from < end)
        out = put(out, from, (size_t)(end - from));
    memset(out, 0, TRACE_CHUNK_ALIGNMENT);
    piece->size = (uint32_t)align_up((size_t)(out - (uint8_t *)piece), TRACE_CHUNK_ALIGNMENT);
}

static void pass_events(const struct trace_chunk *chunk, const uint8_t *end, struct piece_cursor *cursor)
{
    struct chunk_bytes bytes = {.next = records_of(chunk) + cursor->offset, .end = end};
    struct call_record record = {.address = cursor->address,
                                 .thread = cursor->thread,
                                 .time = cursor->offset ? cursor->time : chunk->time};
    while (record_decode(&bytes, &record) == RECORD_FOUND)
        *cursor = (struct piece_cursor){(uint32_t)(bytes.next - records_of(chunk)), record.thread,
                                        record.address, record.time};
}

static void pass_definitions(const struct trace_chunk *chunk, const uint8_t *end, struct piece_cursor *cursor)
{
    for (const uint8_t *at = records_of(chunk) + cursor->offset; at < end;) {
        size_t size = definition_size(at);
        if (size == 0 || size > (size_t)(end - at))
            return;
        at += size;
        cursor->offset += (uint32_t)size;
    }
}

bool piece_cut(const struct trace_chunk *chunk, size_t size, struct piece_cursor *cursor,
               struct trace_chunk *piece)
{
    const struct piece_cursor start = *cursor;
    (chunk->kind == TRACE_CHUNK_EVENTS ? pass_events : pass_definitions)(chunk, (const uint8_t *)chunk + size,
                                                                         cursor);
    if (cursor->offset == start.offset)
        return false;
    fill_piece(chunk, &start, records_of(chunk) + cursor->offset, piece);
    return true;
}

bool piece_cut_rest(const struct trace_chunk *chunk, const struct piece_cursor *cursor,
                    struct trace_chunk *piece)
{
    const uint8_t *rest = records_of(chunk) + cursor->offset, *end = (const uint8_t *)chunk + chunk->size;
    if (is_all_zeros(rest, (size_t)(end - rest)))
        return false;
    fill_piece(chunk, cursor, end, piece);
    return true;
}
