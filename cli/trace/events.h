/* The calls of a trace's selected processes, in the order of time, with each release paired with its block.
 * Memory follows the live blocks, the stacks and the threads that run at once, not the trace's length. */
#pragma once

#include "cli/model/frame.h"
#include "cli/trace/record.h"
#include "cli/trace/trace.h"

enum event_kind {
    CALL_ALLOCATION,
    CALL_FAILURE, /* an allocation that gave no block */
    CALL_RELEASE,
    CALL_STRAY_RELEASE, /* of a block that the trace does not have: inherited, or freed twice */
    CALL_LOST_RELEASE,  /* not in the trace, but the block's address is about to be allocated again */
    CALL_UNFREED,       /* the block was live when its process ended */
};

struct event {
    enum event_kind kind;
    uint8_t how;         /* as in struct call_record */
    bool is_short_lived; /* a release, by the thread that allocated the block, before its next allocation */
    uint32_t image;      /* an index into the trace's images */
    uint32_t lane;       /* numbers the streams, from 0; one thread at a time runs in each */
    uint32_t thread;
    uint64_t time, address, size, alignment;
    /* Where there is a block: */
    uint32_t block;  /* a small number, unique among its process's live blocks */
    uint32_t weight; /* how many blocks it stands for: 1, unless the trace is sampled */
    uint32_t site;   /* numbers the allocating stacks, in their order of appearance; 0 if unknown */
};

typedef struct events Events;

struct events *events_open(struct trace *trace);
void events_close(struct events *events);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Events, events_close)

/* Points `*first` at the next events, which last until the next call.  Returns how many; 0 at the end. */
size_t events_read(struct events *events, const struct event **first);

/* Writes a site's frames, as definitions_stack does. */
size_t events_site_frames(struct events *events, uint32_t site, struct frame *frames);

/* Reads all definitions now, so that trace_problems knows of any damage to them. */
void events_check_definitions(struct events *events);
