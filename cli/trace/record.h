/* Decodes the records in a chunk: calls, before frees are paired with allocations, and definitions. */
#pragma once

#include "cli/trace/chunks.h"

struct call_record {
    bool is_release;
    uint8_t how;    /* an enum trace_function, or for a release an enum trace_release */
    uint32_t stack; /* the process's own number for it */
    uint32_t thread;
    uint64_t address; /* 0 for an allocation that failed */
    uint64_t size, alignment, time;
};

HOT_INLINE uint64_t record_number(const uint8_t **at, unsigned width)
{
    uint64_t number;
    memcpy(&number, *at, sizeof number);
    *at += width;
    return width < sizeof number ? number & (((uint64_t)1 << width * 8) - 1) : number;
}

/* The size of the definition at `at`, or 0 if none starts there. */
static inline size_t definition_size(const uint8_t *at)
{
    struct trace_module module;
    memcpy(&module, at, sizeof module);
    if (*at == TRACE_DEFINE_MODULE)
        return sizeof module + module.build_id_size + module.path_size;
    return *at == TRACE_DEFINE_FRAME ? sizeof(struct trace_frame) : 0;
}

enum record_outcome { RECORD_FOUND, RECORD_END, RECORD_BAD };

/* Decodes the chunk's next call.  `record` holds the previous one, since address, time and thread are
 * stored as changes. */
HOT_INLINE enum record_outcome record_decode(struct chunk_bytes *bytes, struct call_record *record)
{
    for (const uint8_t *at = bytes->next; at < bytes->end && *at != 0;) {
        unsigned tag = *at++, width = trace_width(tag & TRACE_WIDTH_MASK);
        if (tag & TRACE_TAG_ALLOCATION) {
            record->is_release = false;
            record->how = (uint8_t)((tag ^ TRACE_TAG_ALLOCATION) >> TRACE_FUNCTION_SHIFT);
            record->alignment = 0;
            if (unlikely(record->how == TRACE_MEMALIGN)) {
                record->how = *at++;
                record->alignment = record_number(&at, sizeof record->alignment);
                if (record->how >= TRACE_FUNCTIONS)
                    return RECORD_BAD;
            }
            record->address += trace_unpack_distance(record_number(&at, width));
            record->size = record_number(&at, 1u << (tag >> TRACE_SIZE_SHIFT & TRACE_SIZE_MASK));
            record->stack = (uint32_t)record_number(&at, TRACE_STACK_BYTES);
        } else if (tag & TRACE_TAG_RELEASE) {
            record->is_release = true;
            record->how = (uint8_t)((tag ^ TRACE_TAG_RELEASE) >> TRACE_RELEASE_SHIFT);
            record->address += trace_unpack_distance(record_number(&at, width));
            if (record->how >= TRACE_RELEASES)
                return RECORD_BAD;
        } else if (tag == TRACE_TAG_THREAD) {
            record->thread = (uint32_t)record_number(&at, sizeof record->thread);
            continue;
        } else if ((tag & ~(unsigned)TRACE_WIDTH_MASK) == TRACE_TAG_TIME) {
            uint64_t elapsed = record_number(&at, width);
            if (at <= bytes->end)
                record->time += elapsed;
            continue;
        } else {
            return RECORD_BAD;
        }
        bytes->next = at;
        return at <= bytes->end ? RECORD_FOUND : RECORD_END;
    }
    return RECORD_END;
}
