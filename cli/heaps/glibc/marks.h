/* A sparse map from a chunk's address to two bits.  Its memory grows with the marked parts of the heap, not
 * with the sizes that a core claims. */
#pragma once

#include <glib.h>
#include <stdint.h>

#include "cli/heaps/glibc/layout.h"

enum chunk_mark { MARK_NONE, MARK_IN_TCACHE, MARK_IN_FASTBIN, MARK_IS_TCACHE };

enum { MARK_BITS = 2, MARKS_PER_BYTE = 4, MARK_SHEET_REACH = 256 << 10 };

struct marks {
    GHashTable *sheets;
    uint64_t recent_number; /* of the sheet last asked for */
    uint8_t *recent;        /* NULL if it has no marks */
};

static inline struct marks marks_new(void)
{
    return (struct marks){.sheets = g_hash_table_new_full(NULL, NULL, NULL, g_free)};
}

static inline void marks_free(struct marks *marks)
{
    g_clear_pointer(&marks->sheets, g_hash_table_unref);
}

static inline enum chunk_mark marks_get(struct marks *marks, uint64_t chunk)
{
    if (G_UNLIKELY(chunk / MARK_SHEET_REACH != marks->recent_number)) {
        marks->recent_number = chunk / MARK_SHEET_REACH;
        marks->recent = g_hash_table_lookup(marks->sheets, GSIZE_TO_POINTER(marks->recent_number));
    }
    if (!marks->recent)
        return MARK_NONE;
    uint64_t index = chunk % MARK_SHEET_REACH / CHUNK_ALIGNMENT;
    return (marks->recent[index / MARKS_PER_BYTE] >> (index % MARKS_PER_BYTE * MARK_BITS)) &
           ((1 << MARK_BITS) - 1);
}

/* Marks the chunk, unless it is marked already.  Returns what its mark was. */
static inline enum chunk_mark marks_claim(struct marks *marks, uint64_t chunk, enum chunk_mark mark)
{
    enum chunk_mark old = marks_get(marks, chunk);
    if (old != MARK_NONE)
        return old;
    if (!marks->recent) {
        marks->recent = g_malloc0(MARK_SHEET_REACH / CHUNK_ALIGNMENT / MARKS_PER_BYTE);
        g_hash_table_insert(marks->sheets, GSIZE_TO_POINTER(marks->recent_number), marks->recent);
    }
    uint64_t index = chunk % MARK_SHEET_REACH / CHUNK_ALIGNMENT;
    marks->recent[index / MARKS_PER_BYTE] |= (uint8_t)(mark << (index % MARKS_PER_BYTE * MARK_BITS));
    return MARK_NONE;
}
