/* mallocng's records as they lie in memory, on x86-64.  The names in brackets are those of its sources.
 *
 * A group is a header and up to 32 slots of one size.  It is a mapping of its own, or fills a slot of a
 * larger group, or lies in the unused end of a module's pages.  Its record is elsewhere, in an area.  A block
 * starts some units into its slot, after a header of 4 bytes, and is followed by a zero. */
#pragma once

#include <stdint.h>

enum {
    MUSL_UNIT = 16,
    MUSL_PAGE = 4096,
    MUSL_CLASSES = 48,
    MUSL_CLASS_OF_MAPPED = 63, /* a large block with a mapping to itself */
    RECORDS_PER_AREA = 101,
};

/* The start of the allocator's variables [struct malloc_context]. */
struct musl_context {
    uint64_t secret;
    uint32_t initialized, mapping_counter;
    uint64_t unused_records[5];
    uint64_t first_area, last_area, next_area;
};

enum { MUSL_CONTEXT_SIZE = 928 };

/* [struct meta] */
struct group_record {
    uint64_t previous, next;
    uint64_t group;            /* 0 if the record is not in use */
    uint32_t available, freed; /* a slot is free if it has its bit in either */
    uint64_t bits;
};

enum {
    GROUP_LAST_SLOT_MASK = 31,
    GROUP_IS_FREEABLE = 1 << 5, /* clear in one that lies in a module */
    GROUP_CLASS_SHIFT = 6,
    GROUP_CLASS_MASK = 63,
    GROUP_PAGES_SHIFT = 12, /* the length of its own mapping, or 0 */
};

/* A page of records [struct meta_area]. */
struct record_area {
    uint64_t secret, next;
    uint32_t record_count;
    struct group_record records[RECORDS_PER_AREA];
};

/* [struct group]; the header of slot 0 is in its last bytes. */
struct group_header {
    uint64_t record;
    uint8_t last_active; /* in the low 5 bits; later slots have never been used */
};

/* The 4 bytes before a block, and before a slot whose block starts later. */
struct block_header {
    uint8_t is_far;  /* 0, but for an offset over 16 bits, which is then in the 4 bytes before */
    uint8_t tag;     /* the slot's number in the low 5 bits, and above them the spare bytes after the block */
    uint16_t offset; /* in units: of the block from slot 0, or from its slot in a slot's header */
};

enum {
    TAG_SPARE_SHIFT = 5,
    SPARE_IN_FOOTER = 5, /* 5 or more: their number is in the slot's last 4 bytes, after a zero */
    SPARE_OF_GROUP = 6,  /* the block is a group */
    TAG_LATER = 7 << TAG_SPARE_SHIFT, /* in a slot's header: the block starts later */
    TAG_FREED = 0xff,
};
