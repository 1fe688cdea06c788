/* A stream of events: a row of chunks that one thread at a time appends to, without a lock.  A new thread
 * takes over the stream of one that has ended, so streams do not outnumber the threads that run at once.
 *
 * Time orders the streams.  A release is stamped before the allocator sees it, and an allocation after the
 * allocator has made it, so the events of one address are in order whichever threads they come from. */
#pragma once

#include "libmcheck/rt/os/clock.h"
#include "libmcheck/rt/os/os.h"
#include "libmtrace/format.h"

/* An allocation of this size always reads the clock; smaller ones in a single-threaded process may not. */
enum { TIMED_SIZE = 16 * 1024 };

struct stream {
    uint8_t *cursor;
    uint8_t *limit; /* before it there is room for any event with its time */
    uint64_t address, time;
    int32_t untimed_left; /* events until the clock is read again */
    uint32_t busy_readings;
    uint32_t tick; /* the coarse clock at the last reading; a pause changes it */
    struct trace_chunk *chunk;
    struct stream *next;
    uint32_t number, sequence, thread;
    uint32_t epoch; /* a stream of an earlier epoch belongs to the parent process */
} __attribute__((aligned(CACHE_LINE)));

/* Never NULL: at first, a stream with no room. */
extern HIDDEN __thread struct stream *own_stream;

/* Gives the thread a stream with room; NULL once the trace is cut. */
struct stream *stream_make_room(void);

/* Notes the time, which is `moment` unless that is 0. */
void stream_stamp(struct stream *stream, uint64_t moment);

/* For a release that is written only after the allocator has returned: its time, taken beforehand. */
uint64_t stream_moment_now(void);

/* Leaves the parent's streams behind. */
void streams_forget(void);

HOT_INLINE uint64_t stream_moment(void)
{
    return likely(os_is_single_threaded()) ? 0 : stream_moment_now();
}

HOT_INLINE struct stream *stream_ready(uint64_t moment, bool wants_time)
{
    struct stream *stream = own_stream;
    if (unlikely(stream->cursor >= stream->limit)) {
        stream = stream_make_room();
        if (!stream)
            return NULL;
    }
    if (unlikely(--stream->untimed_left < 0 || wants_time || !os_is_single_threaded() ||
                 clock_milliseconds() != stream->tick))
        stream_stamp(stream, moment);
    return stream;
}

/* Stores all 8 bytes.  Those beyond `width` are zero, so the byte after a record always is. */
HOT_INLINE uint8_t *stream_put(uint8_t *at, uint64_t number, unsigned width)
{
    memcpy(at, &number, sizeof number);
    return at + width;
}

HOT_INLINE void stream_commit(struct stream *stream, unsigned tag, uint8_t *end)
{
    /* Release: whenever the process dies, a record with a tag is whole. */
    __atomic_store_n(stream->cursor, (uint8_t)tag, __ATOMIC_RELEASE);
    stream->cursor = end;
}

HOT_INLINE uint64_t stream_distance(struct stream *stream, const void *block)
{
    uint64_t distance = trace_pack_distance((uintptr_t)block - stream->address);
    stream->address = (uintptr_t)block;
    return distance;
}

/* `block` is NULL if the call failed.  False once the trace is cut. */
HOT_INLINE bool stream_allocation(enum trace_function function, const void *block, size_t size,
                                  size_t alignment, uint32_t stack)
{
    struct stream *stream = stream_ready(0, size >= TIMED_SIZE);
    if (unlikely(!stream))
        return false;
    uint8_t *at = stream->cursor + 1;
    if (function >= TRACE_MEMALIGN) {
        at = stream_put(at, function, 1);
        at = stream_put(at, alignment, sizeof alignment);
        function = TRACE_MEMALIGN;
    }
    uint64_t distance = stream_distance(stream, block);
    unsigned width_code = trace_width_code(distance), size_code = trace_size_code(size);
    at = stream_put(at, distance, trace_width(width_code));
    at = stream_put(at, size, 1u << size_code);
    at = stream_put(at, stack, TRACE_STACK_BYTES);
    stream_commit(stream,
                  TRACE_TAG_ALLOCATION | function << TRACE_FUNCTION_SHIFT | size_code << TRACE_SIZE_SHIFT |
                      width_code,
                  at);
    return true;
}

HOT_INLINE void stream_release(enum trace_release how, const void *block, uint64_t moment)
{
    struct stream *stream = stream_ready(moment, false);
    if (unlikely(!stream))
        return;
    uint64_t distance = stream_distance(stream, block);
    unsigned width_code = trace_width_code(distance);
    stream_commit(stream, TRACE_TAG_RELEASE | how << TRACE_RELEASE_SHIFT | width_code,
                  stream_put(stream->cursor + 1, distance, trace_width(width_code)));
}
