#include "libmtrace/stream.h"

#include "libmcheck/rt/os/clock.h"
#include "libmcheck/rt/os/os.h"
#include "libmtrace/file.h"

enum {
    /* Chunks double from the first size to the last, so that a quiet thread costs little. */
    FIRST_CHUNK = 4 * 1024,
    LAST_CHUNK = 256 * 1024,
    /* An event, its time, a change of thread, and the overhang of the last 8-byte store. */
    EVENT_ROOM = TRACE_LONGEST_EVENT + 9 + 5 + 8,
    STREAMS_AT_ONCE = 64,
    OWNERS_CHECKED = 8,
    /* With one thread, time orders nothing, so calls may share a reading of the clock: one more for every
     * READINGS_PER_STEP readings since the last pause, up to MOST_UNTIMED. */
    PAUSE_NANOSECONDS = 500 * 1000,
    READINGS_PER_STEP = 8,
    MOST_UNTIMED = 63,
    RESOLUTION_NANOSECONDS = 20 * 1000,
};

static struct stream no_stream;
__thread struct stream *own_stream = &no_stream;

static struct {
    struct stream *ring; /* the stream whose owner was checked last */
    struct stream *spare, *spare_end;
    uint32_t count, epoch;
} streams = {.epoch = 1};

void streams_forget(void)
{
    struct stream *stream = streams.ring;
    for (uint32_t i = 0; i < streams.count; i++, stream = stream->next)
        stream->limit = NULL;
    streams.ring = NULL;
    streams.count = 0;
    streams.epoch++;
}

/* Finds a stream whose thread has ended.  A thread cannot give its stream up in a destructor, since libc
 * still calls free after those. */
static struct stream *find_orphan(uint32_t own_thread)
{
    for (uint32_t i = 0; i < streams.count && i < OWNERS_CHECKED; i++) {
        streams.ring = streams.ring->next;
        if (streams.ring->thread == own_thread || !os_thread_exists(streams.ring->thread))
            return streams.ring;
    }
    return NULL;
}

static struct stream *new_stream(void)
{
    if (streams.spare == streams.spare_end) {
        struct stream *more = os_map_internal(STREAMS_AT_ONCE * sizeof *more);
        if (!more)
            return NULL;
        streams.spare = more;
        streams.spare_end = more + STREAMS_AT_ONCE;
    }
    struct stream *stream = streams.spare++;
    *stream = (struct stream){.number = ++streams.count, .epoch = streams.epoch, .time = clock_nanoseconds()};
    stream->next = streams.ring ? streams.ring->next : stream;
    if (streams.ring)
        streams.ring->next = stream;
    streams.ring = stream;
    return stream;
}

static struct stream *adopt_stream(void)
{
    uint32_t thread = os_thread_id();
    struct stream *stream = find_orphan(thread);
    if (!stream)
        stream = new_stream();
    if (!stream) {
        trace_file_cut();
        return NULL;
    }
    stream->thread = thread;
    return own_stream = stream;
}

static bool take_chunk(struct stream *stream)
{
    struct trace_chunk *chunk = trace_file_take((struct trace_chunk){
        .kind = TRACE_CHUNK_EVENTS,
        .size = stream->chunk ? (uint32_t)min_size(2 * (size_t)stream->chunk->size, LAST_CHUNK) : FIRST_CHUNK,
        .stream = stream->number,
        .sequence = stream->sequence,
        .time = stream->time,
    });
    if (!chunk)
        return false;
    stream->chunk = chunk;
    stream->sequence++;
    stream->cursor = (uint8_t *)(chunk + 1);
    stream->limit = (uint8_t *)chunk + chunk->size - EVENT_ROOM;
    stream->address = 0;
    return true;
}

struct stream *stream_make_room(void)
{
    if (trace_file_is_cut())
        return NULL;
    lock(&trace_lock, RANK_TRACE);
    struct stream *stream = own_stream->epoch == streams.epoch ? own_stream : adopt_stream();
    struct trace_chunk *earlier = stream ? stream->chunk : NULL;
    bool has_room = stream && (stream->cursor < stream->limit || take_chunk(stream));
    unlock(&trace_lock, RANK_TRACE);
    if (!has_room)
        return NULL;
    if (earlier && earlier != stream->chunk)
        trace_file_retire(earlier);
    stream_commit(stream, TRACE_TAG_THREAD,
                  stream_put(stream->cursor + 1, stream->thread, sizeof stream->thread));
    return stream;
}

void stream_stamp(struct stream *stream, uint64_t moment)
{
    uint64_t now = moment ? moment : clock_nanoseconds();
    uint64_t elapsed = excess_over(now, stream->time);
    stream->untimed_left = 0;
    if (os_is_single_threaded()) {
        stream->tick = clock_milliseconds();
        stream->busy_readings = elapsed < PAUSE_NANOSECONDS ? stream->busy_readings + 1 : 0;
        stream->untimed_left = (int32_t)min_size(stream->busy_readings / READINGS_PER_STEP, MOST_UNTIMED);
        if (elapsed < RESOLUTION_NANOSECONDS)
            return;
    }
    if (elapsed == 0)
        return;
    unsigned width_code = trace_width_code(elapsed);
    stream->time = now;
    stream_commit(stream, TRACE_TAG_TIME | width_code,
                  stream_put(stream->cursor + 1, elapsed, trace_width(width_code)));
}

uint64_t stream_moment_now(void)
{
    /* The stream comes first: one adopted afterwards could be past this moment already. */
    if (own_stream->cursor >= own_stream->limit)
        stream_make_room();
    return clock_nanoseconds();
}
