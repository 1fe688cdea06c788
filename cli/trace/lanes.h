/* Merges the streams of a trace by time.  A stream is the calls of one thread, and of any that later took its
 * place.  A lane reads one stream, in batches, and a queue keeps the lane with the earliest record first. */
#pragma once

#include "cli/base/progress.h"
#include "cli/trace/record.h"
#include "cli/trace/trace.h"

struct lane {
    uint32_t number;                      /* from 0 */
    uint32_t image;                       /* an index into the trace's images */
    uint64_t time;                        /* by which the queue is ordered */
    bool is_deferred;                     /* behind the other lanes that have the same time */
    const struct call_record *next, *end; /* what is left of the batch */
    uint32_t last_block;                  /* its latest allocation, for telling short-lived blocks */

    struct chunk_series unread;
    struct chunk_bytes bytes;
    struct call_record decoded; /* the last record; the next is encoded relative to it */
    struct call_record *batch;  /* NULL until the lane is first read */
};

struct lanes {
    struct trace *trace;
    struct text_source *text; /* NULL unless the trace is mtrace's text */
    GPtrArray *queue;         /* a binary heap of struct lane */
    struct progress progress;
    uint64_t bytes_read;
    uint64_t last_time; /* later calls are left out */
};

/* Makes a lane, with an empty batch, for each stream of the selected images. */
void lanes_open(struct lanes *lanes, struct trace *trace);
void lanes_close(struct lanes *lanes);

/* Reads the lane's next batch.  False at the end of its stream. */
bool lanes_refill(struct lanes *lanes, struct lane *lane);

/* Moves the first lane to its place, after a change to its time or `is_deferred`. */
void lanes_requeue(struct lanes *lanes);
void lanes_drop_first(struct lanes *lanes);

static inline struct lane *lanes_at(const struct lanes *lanes, unsigned position)
{
    return position < lanes->queue->len ? lanes->queue->pdata[position] : NULL;
}

/* The first lane stays first for its records up to this time. */
static inline uint64_t lanes_turn_end(const struct lanes *lanes)
{
    const struct lane *left = lanes_at(lanes, 1), *right = lanes_at(lanes, 2);
    return MIN(left ? left->time : UINT64_MAX, right ? right->time : UINT64_MAX);
}
