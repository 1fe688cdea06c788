#include "cli/trace/lanes.h"

#include "cli/trace/text_source.h"

enum { BATCH = 256 };

static bool comes_before(const struct lane *a, const struct lane *b)
{
    return a->time != b->time ? a->time < b->time : a->is_deferred < b->is_deferred;
}

static void sift_down(GPtrArray *queue, unsigned at)
{
    struct lane **lanes = (struct lane **)queue->pdata;
    for (unsigned child; (child = 2 * at + 1) < queue->len; at = child) {
        child += child + 1 < queue->len && comes_before(lanes[child + 1], lanes[child]);
        if (!comes_before(lanes[child], lanes[at]))
            return;
        struct lane *later = lanes[at];
        lanes[at] = lanes[child];
        lanes[child] = later;
    }
}

static void free_lane(void *data)
{
    struct lane *lane = data;
    g_free(lane->bytes.buffer);
    g_free(lane->batch);
    g_free(lane);
}

static void add_lane(struct lanes *lanes, uint32_t image, struct chunk_series series)
{
    struct lane *lane = g_new(struct lane, 1);
    *lane = (struct lane){.number = lanes->queue->len,
                          .image = image,
                          .time = series.count ? series.places->header.time : 0,
                          .unread = series};
    g_ptr_array_add(lanes->queue, lane);
}

void lanes_open(struct lanes *lanes, struct trace *trace)
{
    *lanes = (struct lanes){.trace = trace, .queue = g_ptr_array_new_with_free_func(free_lane)};
    /* Past the checkpoint, a running trace has some threads' calls and not yet the others'. */
    bool is_unfinished = trace->is_being_recorded && trace->file.faults.lacks_end && trace->file.checkpoint;
    lanes->last_time = is_unfinished ? trace->file.checkpoint : UINT64_MAX;
    uint64_t total = 0;
    for (unsigned i = 0; i < trace->images->len; i++) {
        const struct process_image *image = trace->images->pdata[i];
        for (unsigned stream = 0; image->is_selected && stream < image->streams->len; stream++)
            add_lane(lanes, i, g_array_index(image->streams, struct chunk_series, stream));
        total += image->is_selected ? image->event_bytes : 0;
    }
    if (trace->is_text) {
        lanes->text = text_source_new(&trace->file);
        add_lane(lanes, 0, (struct chunk_series){0});
    }
    for (unsigned at = lanes->queue->len / 2; at-- > 0;)
        sift_down(lanes->queue, at);
    lanes->progress = progress_start("Reading the trace", total);
}

void lanes_close(struct lanes *lanes)
{
    progress_finish(&lanes->progress);
    text_source_free(lanes->text);
    g_ptr_array_unref(lanes->queue);
}

static bool load_next_chunk(struct lanes *lanes, struct lane *lane)
{
    if (lane->unread.count == 0)
        return false;
    const struct chunk_place *place = lane->unread.places++;
    lane->unread.count--;
    chunk_load(&lanes->trace->file, place, &lane->bytes);
    progress_update(&lanes->progress, lanes->bytes_read += place->header.size);
    lane->decoded.address = 0;
    lane->decoded.time = place->header.time;
    return true;
}

/* Returns where the records end, which is short of `limit` only if the chunk has no more. */
static NOINLINE struct call_record *decode_records(struct lanes *lanes, struct lane *lane,
                                                   struct call_record *end, const struct call_record *limit)
{
    /* Copies, so that they stay in registers. */
    struct chunk_bytes bytes = lane->bytes;
    struct call_record record = lane->decoded;
    enum record_outcome outcome = RECORD_FOUND;
    while (end < limit && (outcome = record_decode(&bytes, &record)) == RECORD_FOUND)
        *end++ = record;
    lane->decoded = record;
    lane->bytes.next = outcome == RECORD_FOUND ? bytes.next : bytes.end;
    lanes->trace->file.faults.damaged += outcome == RECORD_BAD;
    return end;
}

bool lanes_refill(struct lanes *lanes, struct lane *lane)
{
    if (!lane->batch)
        lane->batch = g_new(struct call_record, BATCH);
    struct call_record *end = lane->batch, *limit = lane->batch + BATCH;
    while (lanes->text && end < limit && text_source_next(lanes->text, end))
        end++;
    do
        end = decode_records(lanes, lane, end, limit);
    while (end < limit && load_next_chunk(lanes, lane));
    while (end > lane->batch && end[-1].time > lanes->last_time)
        end--;
    lane->next = lane->batch;
    lane->end = end;
    return end > lane->batch;
}

void lanes_requeue(struct lanes *lanes)
{
    sift_down(lanes->queue, 0);
}

void lanes_drop_first(struct lanes *lanes)
{
    g_ptr_array_remove_index_fast(lanes->queue, 0);
    sift_down(lanes->queue, 0);
    if (lanes->queue->len == 0)
        progress_finish(&lanes->progress);
}
