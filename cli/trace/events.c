#include "cli/trace/events.h"

#include <math.h>

#include "cli/trace/definitions.h"
#include "cli/trace/lanes.h"
#include "cli/trace/live_blocks.h"
#include "cli/trace/text_source.h"
#include "cli/trace/window.h"
#include "libmcheck/rt/unwind/stack_layout.h"

/* A batch spreads the cost of events_read, and still fits in the cache. */
enum { EVENTS_AT_ONCE = 128 };

#define END_OF_TRACE UINT64_MAX

struct process {
    const struct process_image *image;
    unsigned lanes_left; /* at 0 the process has ended; its last lane then reports its unfreed blocks */
    struct live_blocks live;
    uint32_t last_reported;  /* the number of the last block that was reported as unfreed */
    double weight_remainder; /* the fraction that rounding has left out of the sampled weights so far */
    GArray *sites;           /* of uint32_t, by the process's own stack numbers */
    struct definitions *definitions;
};

struct site {
    struct process *process;
    uint32_t stack;
};

struct events {
    struct lanes lanes;
    struct process *processes; /* one for each of the trace's images */
    GArray *sites;
    struct window_filter *filter; /* NULL for the whole trace */
    struct event batch[EVENTS_AT_ONCE];
};

struct events *events_open(struct trace *trace)
{
    struct events *events = g_new(struct events, 1);
    lanes_open(&events->lanes, trace);
    events->filter = trace->window.is_set ? window_filter_new(trace) : NULL;
    events->sites = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(struct site)), 1);
    events->processes = g_new(struct process, trace->images->len);
    for (unsigned i = 0; i < trace->images->len; i++)
        events->processes[i] = (struct process){.image = trace->images->pdata[i],
                                                .sites = g_array_new(FALSE, TRUE, sizeof(uint32_t))};
    for (unsigned i = 0; i < events->lanes.queue->len; i++)
        events->processes[lanes_at(&events->lanes, i)->image].lanes_left++;
    return events;
}

void events_close(struct events *events)
{
    if (!events)
        return;
    for (unsigned i = 0; i < events->lanes.trace->images->len; i++) {
        live_blocks_clear(&events->processes[i].live);
        g_array_unref(events->processes[i].sites);
        definitions_free(events->processes[i].definitions);
    }
    window_filter_free(events->filter);
    lanes_close(&events->lanes);
    g_array_unref(events->sites);
    g_free(events->processes);
    g_free(events);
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

/* A block that had one chance in N of being sampled stands for N blocks. */
static NOINLINE uint32_t sampled_weight(struct process *process, uint64_t size)
{
    double chance = -expm1(-(double)MAX(size, 1) / (double)process->image->facts.sample_bytes);
    double exact = MIN(1 / chance + process->weight_remainder, (double)UINT32_MAX),
           whole = MAX(floor(exact), 1);
    process->weight_remainder = exact - whole;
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

/* What pair_records needs while one lane is first in the queue, copied so that it stays in registers. */
struct turn {
    struct events *events;
    struct process *process;
    struct live_blocks live;
    uint32_t image, lane, last_block;
};

/* Makes a record's event; `link` is live_find's answer for its address.  False if it allocates an address
 * that is still live: the event is then the missing free, and the record must be given again. */
HOT_INLINE bool pair(struct turn *turn, const struct call_record *record, uint32_t *link, struct event *event)
{
    *event = (struct event){.how = record->how,
                            .image = turn->image,
                            .lane = turn->lane,
                            .thread = record->thread,
                            .time = record->time,
                            .address = record->address};
    uint32_t number = *link;
    if (number != 0) {
        event->kind = likely(record->is_release) ? CALL_RELEASE : CALL_LOST_RELEASE;
        event->is_short_lived = number == turn->last_block && turn->live.blocks[number].lane == turn->lane;
        describe_block(event, &turn->live, number);
        live_remove(&turn->live, link);
        return record->is_release;
    }
    if (unlikely(record->is_release)) {
        event->kind = CALL_STRAY_RELEASE;
        return true;
    }
    event->size = record->size;
    event->alignment = record->alignment;
    event->site = site_of(turn->events, turn->process, record->stack);
    if (unlikely(record->address == 0)) {
        event->kind = CALL_FAILURE;
        return true;
    }
    event->kind = CALL_ALLOCATION;
    event->weight =
        unlikely(turn->process->image->facts.sample_bytes) ? sampled_weight(turn->process, record->size) : 1;
    event->block = turn->last_block = live_add(
        &turn->live, link,
        (struct live_block){record->address, record->size, 0, event->site, event->weight, turn->lane});
    return true;
}

HOT_INLINE void look_ahead(const struct live_blocks *live, const struct call_record *record,
                           const struct call_record *end)
{
    if (likely(end - record > 2 * LIVE_LOOK_AHEAD))
        live_prefetch_bucket(live, record[2 * LIVE_LOOK_AHEAD].address);
    if (likely(end - record > LIVE_LOOK_AHEAD))
        live_prefetch_block(live, record[LIVE_LOOK_AHEAD].address);
}

/* This and report_unfreed() make events of the first lane, from `event` to at most `limit`, and return their
 * end. */
static NOINLINE struct event *pair_records(struct events *events, struct lane *lane, struct event *event,
                                           const struct event *limit)
{
    struct process *process = &events->processes[lane->image];
    size_t room = live_blocks_room(&process->live);
    limit = event + MIN(room, (size_t)(limit - event));
    struct turn turn = {events, process, process->live, lane->image, lane->number, lane->last_block};
    const struct call_record *record = lane->next, *end = lane->end;
    const uint64_t turn_end = lanes_turn_end(&events->lanes);
    bool is_deferred = lane->is_deferred;
    do {
        look_ahead(&turn.live, record, end);
        uint32_t *link = live_find(&turn.live, record->address);
        /* A free of an unknown block, or an allocation of a live one: the call that explains it may be in
         * another lane with the same time, so let those go first, once. */
        if (unlikely((*link != 0) != record->is_release) && !is_deferred) {
            is_deferred = true;
            break;
        }
        if (likely(pair(&turn, record, link, event++))) {
            record++;
            is_deferred = false;
        }
    } while (record < end && event < limit && record->time <= turn_end);

    process->live = turn.live;
    lane->last_block = turn.last_block;
    lane->next = record;
    lane->time = record < end ? record->time : end[-1].time;
    lane->is_deferred = is_deferred;
    if (record < end)
        lanes_requeue(&events->lanes);
    return event;
}

static struct event *report_unfreed(struct events *events, const struct lane *lane, struct event *event,
                                    const struct event *limit)
{
    struct process *process = &events->processes[lane->image];
    while (process->last_reported < process->live.highest) {
        if (event == limit)
            return event;
        if (process->live.blocks[++process->last_reported].address == 0)
            continue;
        *event = (struct event){.kind = CALL_UNFREED,
                                .image = lane->image,
                                .lane = lane->number,
                                .thread = lane->decoded.thread,
                                .time = lane->time == END_OF_TRACE ? lane->decoded.time : lane->time};
        describe_block(event++, &process->live, process->last_reported);
    }
    live_blocks_clear(&process->live);
    lanes_drop_first(&events->lanes);
    return event;
}

/* Reads the first lane's next batch.  A lane that has none is dropped, unless it is its process's last. */
static void refill(struct events *events, struct lane *lane)
{
    struct process *process = &events->processes[lane->image];
    if (lanes_refill(&events->lanes, lane)) {
        lane->time = lane->next->time;
        for (ptrdiff_t i = 0; process->live.capacity && i < MIN(lane->end - lane->next, 2 * LIVE_LOOK_AHEAD);
             i++)
            live_prefetch_bucket(&process->live, lane->next[i].address);
    } else if (--process->lanes_left == 0) {
        lane->time =
            process->image->outlasts_trace ? END_OF_TRACE : MAX(lane->time, process->image->end_time);
    } else {
        lanes_drop_first(&events->lanes);
        return;
    }
    lanes_requeue(&events->lanes);
}

static size_t make_events(struct events *events)
{
    struct event *end = events->batch, *limit = events->batch + EVENTS_AT_ONCE;
    for (struct lane *lane; end < limit && (lane = lanes_at(&events->lanes, 0));) {
        if (lane->next != lane->end)
            end = pair_records(events, lane, end, limit);
        else if (events->processes[lane->image].lanes_left > 0)
            refill(events, lane);
        else
            end = report_unfreed(events, lane, end, limit);
    }
    return (size_t)(end - events->batch);
}

size_t events_read(struct events *events, const struct event **first)
{
    *first = events->batch;
    for (size_t count; (count = make_events(events)) > 0;) {
        size_t kept = events->filter ? window_filter_apply(events->filter, events->batch, count) : count;
        if (kept > 0)
            return kept;
    }
    return 0;
}

static const struct definitions *definitions_of(struct events *events, struct process *process)
{
    if (!process->definitions)
        process->definitions = definitions_load(&events->lanes.trace->file, process->image->definitions);
    return process->definitions;
}

void events_check_definitions(struct events *events)
{
    for (unsigned i = 0; i < events->lanes.trace->images->len; i++)
        if (events->processes[i].image->is_selected)
            definitions_of(events, &events->processes[i]);
}

size_t events_site_frames(struct events *events, uint32_t site, struct frame *frames)
{
    const struct site *found = &g_array_index(events->sites, struct site, site);
    struct process *process = found->process;
    if (!process)
        return 0;
    if (events->lanes.text) {
        frames[0] = *text_source_frame(events->lanes.text, found->stack);
        return 1;
    }
    return definitions_stack(definitions_of(events, process), found->stack, frames);
}
