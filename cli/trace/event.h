/* A call in a trace, together with the block that it concerns. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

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
