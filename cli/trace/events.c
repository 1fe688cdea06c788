#include "cli/trace/events.h"

#include "cli/base/progress.h"
#include "cli/trace/definitions.h"
#include "cli/trace/live_blocks.h"
#include "cli/trace/text_source.h"
#include "libmcheck/rt/stack_layout.h"

#include <math.h>

/* Records are decoded this many at a time, so that the cache misses of their look-ups overlap. */
enum { BATCH = 32 };

struct process {
    const struct process_image *image;
    uint32_t index;
    unsigned lanes_left;
    struct live_blocks live;
    uint32_t swept;     /* at its end: the blocks up to this number have been reported */
    double weight_owed; /* what rounding has withheld so far */
    GArray *sites;      /* of uint32_t, by the process's own stack numbers */
    struct definitions *definitions;
};

struct site {
    struct process *process;
    uint32_t stack;
};

struct lane {
    enum { LANE_UNOPENED, LANE_AT_RECORD, LANE_SWEEPING } state;
    bool is_deferred; /* behind the other lanes whose records have the same time */
    const struct call_record *record, *batch_end;
    struct process *process;
    struct chunk_row unread;
    struct chunk_bytes bytes;
    uint32_t number, last_block;
    struct call_record decoded; /* the last, from which the next carries on */
    struct call_record batch[BATCH];
};

struct events {
    struct trace *trace;
    struct text_source *text;
    struct process *processes;
    GPtrArray *queue; /* a binary heap of lanes, earliest first */
    GArray *sites;
    struct progress progress;
    uint64_t bytes_read;
};

static bool comes_before(const struct lane *a, const struct lane *b)
{
    return a->record->time != b->record->time ? a->record->time < b->record->time
                                              : a->is_deferred < b->is_deferred;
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
    g_free(lane);
}

static void add_lane(struct events *events, struct process *process, struct chunk_row row)
{
    struct lane *lane = g_new0(struct lane, 1);
    lane->process = process;
    lane->unread = row;
    lane->number = events->queue->len;
    lane->record = lane->batch_end = lane->batch;
    lane->batch[0].time = row.count ? row.places->header.time : 0;
    process->lanes_left++;
    g_ptr_array_add(events->queue, lane);
}

struct events *events_open(struct trace *trace)
{
    struct events *events = g_new0(struct events, 1);
    events->trace = trace;
    events->processes = g_new0(struct process, trace->images->len);
    events->queue = g_ptr_array_new_with_free_func(free_lane);
    events->sites = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(struct site)), 1);
    uint64_t total = 0;
    for (unsigned i = 0; i < trace->images->len; i++) {
        const struct process_image *image = trace->images->pdata[i];
        struct process *process = &events->processes[i];
        *process =
            (struct process){.image = image, .index = i, .sites = g_array_new(FALSE, TRUE, sizeof(uint32_t))};
        for (unsigned stream = 0; image->is_selected && stream < image->streams->len; stream++)
            add_lane(events, process, g_array_index(image->streams, struct chunk_row, stream));
        total += image->is_selected ? image->event_bytes : 0;
    }
    if (trace->is_text) {
        events->text = text_source_new(&trace->file);
        add_lane(events, events->processes, (struct chunk_row){0});
    }
    for (unsigned at = events->queue->len / 2; at-- > 0;)
        sift_down(events->queue, at);
    events->progress = progress_start("Reading the trace", total);
    return events;
}

void events_close(struct events *events)
{
    if (!events)
        return;
    progress_finish(&events->progress);
    for (unsigned i = 0; i < events->trace->images->len; i++) {
        live_blocks_clear(&events->processes[i].live);
        g_array_unref(events->processes[i].sites);
        definitions_free(events->processes[i].definitions);
    }
    text_source_free(events->text);
    g_ptr_array_unref(events->queue);
    g_array_unref(events->sites);
    g_free(events->processes);
    g_free(events);
}

static void drop_first_lane(struct events *events)
{
    g_ptr_array_remove_index_fast(events->queue, 0);
    if (events->queue->len == 0)
        progress_finish(&events->progress);
}

static bool load_next_chunk(struct events *events, struct lane *lane)
{
    if (lane->unread.count == 0)
        return false;
    const struct chunk_place *place = lane->unread.places++;
    lane->unread.count--;
    chunk_load(&events->trace->file, place, &lane->bytes);
    progress_update(&events->progress, events->bytes_read += place->header.size);
    lane->decoded.address = 0;
    lane->decoded.time = place->header.time;
    return true;
}

static unsigned decode_batch(struct events *events, struct lane *lane)
{
    unsigned count = 0;
    while (events->text && count < BATCH && text_source_next(events->text, &lane->batch[count]))
        count++;
    do {
        /* Copies, so that they stay in registers. */
        struct chunk_bytes bytes = lane->bytes;
        struct call_record record = lane->decoded;
        enum record_outcome outcome = RECORD_FOUND;
        while (count < BATCH && (outcome = record_decode(&bytes, &record)) == RECORD_FOUND)
            lane->batch[count++] = record;
        lane->decoded = record;
        lane->bytes.next = outcome == RECORD_FOUND ? bytes.next : bytes.end;
        events->trace->file.faults.damaged += outcome == RECORD_BAD;
    } while (count < BATCH && load_next_chunk(events, lane));
    return count;
}

/* Goes on to the lane's next batch, or else to the end of the lane or of its process. */
static NOINLINE void refill(struct events *events, struct lane *lane)
{
    const struct live_blocks *live = &lane->process->live;
    uint64_t time = lane->record->time;
    unsigned count = decode_batch(events, lane);
    lane->record = lane->batch;
    lane->batch_end = lane->batch + count;
    for (unsigned i = 0; i < count && live->capacity; i++)
        __builtin_prefetch(live_bucket(live, lane->batch[i].address));
    for (unsigned i = 0; i < count && live->capacity; i++)
        __builtin_prefetch(&live->blocks[*live_bucket(live, lane->batch[i].address)]);
    if (count > 0)
        return;
    if (--lane->process->lanes_left > 0) {
        drop_first_lane(events);
        return;
    }
    lane->state = LANE_SWEEPING;
    lane->batch[0] = (struct call_record){.thread = lane->decoded.thread,
                                          .time = MAX(time, lane->process->image->facts.exit_time)};
}

/* Moves the first lane to its next record, and then to its place in the queue. */
HOT_INLINE void advance(struct events *events, struct lane *lane)
{
    lane->is_deferred = false;
    if (likely(lane->record + 1 < lane->batch_end))
        lane->record++;
    else
        refill(events, lane);
    if (events->queue->len > 1)
        sift_down(events->queue, 0);
}

static NOINLINE uint32_t add_site(struct events *events, struct process *process, uint32_t stack)
{
    if (stack == 0 || stack >= 1u << STACK_NUMBER_BITS)
        return 0;
    if (stack >= process->sites->len)
        g_array_set_size(process->sites, stack + 1);
    struct site site = {process, stack};
    g_array_append_val(events->sites, site);
    return g_array_index(process->sites, uint32_t, stack) = events->sites->len - 1;
}

HOT_INLINE uint32_t site_of(struct events *events, struct process *process, uint32_t stack)
{
    uint32_t site = stack < process->sites->len ? g_array_index(process->sites, uint32_t, stack) : 0;
    return likely(site != 0) ? site : add_site(events, process, stack);
}

/* A sampled block stands for the inverse of its chance to be drawn. */
static NOINLINE uint32_t sampled_weight(struct process *process, uint64_t size)
{
    double chance = -expm1(-(double)MAX(size, 1) / (double)process->image->facts.sample_bytes);
    double exact = MIN(1 / chance + process->weight_owed, (double)UINT32_MAX), whole = MAX(floor(exact), 1);
    process->weight_owed = exact - whole;
    return (uint32_t)whole;
}

HOT_INLINE void describe_block(struct event *event, const struct live_blocks *live, uint32_t number)
{
    const struct live_block *block = &live->blocks[number];
    event->block = number;
    event->address = block->address;
    event->size = block->size;
    event->weight = block->weight;
    event->site = block->site;
}

static bool sweep(struct events *events, struct process *process, struct event *event)
{
    while (process->swept < process->live.highest) {
        if (process->live.blocks[++process->swept].address != 0) {
            event->kind = CALL_UNFREED;
            describe_block(event, &process->live, process->swept);
            return true;
        }
    }
    live_blocks_clear(&process->live);
    drop_first_lane(events);
    sift_down(events->queue, 0);
    return false;
}

/* Makes the event of the lane's record.  Returns whether that has used the record up. */
HOT_INLINE bool pair(struct events *events, struct lane *lane, uint32_t *link, struct event *event)
{
    const struct call_record *record = lane->record;
    struct process *process = lane->process;
    if (*link != 0) {
        event->kind = likely(record->is_release) ? CALL_RELEASE : CALL_LOST_RELEASE;
        event->is_short_lived = *link == lane->last_block && process->live.blocks[*link].lane == lane->number;
        describe_block(event, &process->live, *link);
        live_remove(&process->live, link);
        return record->is_release;
    }
    if (unlikely(record->is_release)) {
        event->kind = CALL_STRAY_RELEASE;
        return true;
    }
    event->size = record->size;
    event->alignment = record->alignment;
    event->site = site_of(events, process, record->stack);
    if (unlikely(record->address == 0)) {
        event->kind = CALL_FAILURE;
        return true;
    }
    event->kind = CALL_ALLOCATION;
    event->weight = process->image->facts.sample_bytes ? sampled_weight(process, record->size) : 1;
    event->block = lane->last_block = live_add(
        &process->live, link,
        (struct live_block){record->address, record->size, 0, event->site, event->weight, lane->number});
    return true;
}

bool events_next(struct events *events, struct event *event)
{
    while (events->queue->len > 0) {
        struct lane *lane = events->queue->pdata[0];
        const struct call_record *record = lane->record;
        *event = (struct event){.how = record->how,
                                .image = lane->process->index,
                                .lane = lane->number,
                                .thread = record->thread,
                                .time = record->time,
                                .address = record->address};
        if (unlikely(lane->state == LANE_UNOPENED)) {
            lane->state = LANE_AT_RECORD;
            advance(events, lane);
            continue;
        }
        if (unlikely(lane->state == LANE_SWEEPING)) {
            if (sweep(events, lane->process, event))
                return true;
            continue;
        }
        uint32_t *link = live_find(&lane->process->live, record->address);
        /* Where the clock is coarse, the call that this one depends on may have the same time. */
        if (unlikely((*link != 0) != record->is_release) && !lane->is_deferred) {
            lane->is_deferred = true;
            sift_down(events->queue, 0);
            continue;
        }
        if (pair(events, lane, link, event))
            advance(events, lane);
        return true;
    }
    return false;
}

static const struct definitions *definitions_of(struct events *events, struct process *process)
{
    if (!process->definitions)
        process->definitions = definitions_load(&events->trace->file, process->image->definitions);
    return process->definitions;
}

void events_check_definitions(struct events *events)
{
    for (unsigned i = 0; i < events->trace->images->len; i++)
        if (events->processes[i].image->is_selected)
            definitions_of(events, &events->processes[i]);
}

size_t events_site_frames(struct events *events, uint32_t site, struct frame *frames)
{
    const struct site *found = &g_array_index(events->sites, struct site, site);
    struct process *process = found->process;
    if (!process)
        return 0;
    if (events->text) {
        frames[0] = *text_source_frame(events->text, found->stack);
        return 1;
    }
    return definitions_stack(definitions_of(events, process), found->stack, frames);
}
