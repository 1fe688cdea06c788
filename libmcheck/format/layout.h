/* The records that describe the heap, as they lie in memory and so in a core.  libmcheck-heap(5) is the
 * reference; a change to any of them is a new FORMAT_VERSION.  Outside the process the pointers are only
 * addresses, to be followed through a view. */
#pragma once

#include "libmcheck/format/slot.h"

#define ROOT_MAGIC UINT64_C(0x746f6f726b63686d) /* "mhckroot" */
#define HEAP_MAGIC UINT64_C(0x706165686b63686d) /* "mhckheap" */
#define SPAN_MAGIC UINT32_C(0x6e617073)         /* "span" */

enum {
    FORMAT_VERSION = 2, /* version 1 is the same, but for FREE_THINNED */
    GRANULE_SHIFT = 14,
    GRANULE = 1 << GRANULE_SHIFT, /* heaps are cut into spans in these steps */
    MIN_ALIGNMENT = 16,
    PATTERN_SIZE = 16,
    MAX_HEAP_GRANULES = 1 << 14,
    MAX_SPAN_SLOTS = 1 << 12,
    MAX_ARENAS = 256,
    FALLBACK_ARENA = MAX_ARENAS, /* its heaps are the mappings that serve when no arena can */
    POOL_ARENA = MAX_ARENAS - 1, /* its heaps are the pool of guarded blocks */
    MAX_FINDINGS = 1024,
};

enum level { LEVEL_FAST, LEVEL_FULL, LEVEL_GUARD };

/* The byte at address A is pattern[A % PATTERN_SIZE].  The two are equal unless MALLOC_PERTURB_ is set. */
struct patterns {
    uint8_t canary[PATTERN_SIZE];
    uint8_t poison[PATTERN_SIZE];
};

enum span_kind {
    SPAN_SLOTS,   /* equal slots of a size class */
    SPAN_LARGE,   /* one block, in a heap */
    SPAN_MAPPED,  /* one block, in a mapping of its own */
    SPAN_GUARDED, /* one block, beside an inaccessible page */
    SPAN_KINDS
};

enum span_flag {
    SPAN_STACKS = 1 << 0,      /* stack numbers are in the details, and the words have no sites */
    SPAN_FULL_CHECKS = 1 << 1, /* red zones and whole-slot poison, as at the full level */
    SPAN_PROTECTED = 1 << 2,   /* its one block is free and inaccessible */
    SPAN_SAMPLED = 1 << 3,     /* guarded as one of the fast level's sample */
    SPAN_ZEROED = 1 << 4,      /* its memory came straight from the kernel */
    SPAN_LIFTED = 1 << 5,      /* a guard was lifted, so that the program could go on */
    SPAN_EVIDENCE = 1 << 6,    /* it has a retired slot */
    SPAN_ALTERED = 1 << 7,     /* the program has protected or advised some of its pages */
    SPAN_NO_CANARIES = 1 << 8, /* and so has hidden or wiped those of its one block */
    SPAN_REQUESTED = 1 << 9,   /* guarded because an option said so */
    SPAN_THINNED = 1 << 10,    /* it may have slots that are FREE_THINNED */
    SPAN_MARKED = 1 << 11,     /* these three are for arena/huge_blocks.c: its samples were given poison, */
    SPAN_FILLED = 1 << 12,     /* the program has written over them, */
    SPAN_HUGE = 1 << 13,       /* and the kernel has been asked for huge pages */
};

struct span {
    /* What every free reads.  It does not change while the span holds a live block. */
    char *base; /* the first slot */
    uint64_t slot_size;
    uint64_t reciprocal; /* of slot_size, scaled by 2^64 and rounded up; 0 unless SPAN_SLOTS */
    uint16_t hot_slots;  /* slot_count if the hot path may free them, else 0 */
    uint16_t slot_count;
    uint8_t size_class;
    uint8_t kind;  /* enum span_kind */
    uint8_t lead;  /* canary bytes before the first slot */
    uint8_t fence; /* canary bytes at the end of every slot that has been used, whatever its state */
    struct slot_detail *details; /* or NULL */
    struct heap *heap;           /* NULL for a mapped block */
    char *start;                 /* of the granules, or the mapping */
    uint64_t length;

    uint32_t magic;
    _Atomic uint32_t flags; /* enum span_flag; atomic, since some change while other threads use its slots */
    uint32_t free_count;    /* bits set in free_map */
    uint32_t used_count;    /* slots from this index on are unused */
    uint64_t *free_map;     /* slots that the span itself holds; other free slots are cached or quarantined */
    struct span *next, *previous;
    struct span *newer, *older; /* among the arena's empty spans, or its thinnable ones */
    uint32_t context;           /* the memory context that owns it, or 0 */
    uint32_t empty_since;       /* in milliseconds if it is mapped, else its arena's generation */

    uint32_t words[];
};

enum heap_kind {
    HEAP_DENSE,   /* small slots, which touch every page, and any span that borrows what they left idle */
    HEAP_SPARSE,  /* big slots and large blocks */
    HEAP_GUARDED, /* inaccessible but for the pages of live blocks */
    HEAP_KINDS
};

/* A heap is one reserved range: this header, its tables, the spans' records, a guard page, and then the
 * granules.  The header is enough to read the heap when the rest of a core is lost. */
struct heap {
    uint64_t magic;
    uint32_t version;
    uint16_t arena;
    uint8_t kind; /* enum heap_kind */
    uint8_t corrupt;
    struct heap *self;
    struct root *root;
    struct patterns patterns;

    struct heap *next; /* of its arena and kind */
    uint64_t length;   /* of the whole range */
    char *data;        /* the first granule */
    uint32_t granules;
    uint32_t top;       /* no span lies at or above this granule */
    uint32_t committed; /* granules from this one on are inaccessible */
    uint32_t used_granules;
    uint32_t *span_at;   /* for the granule where a span starts, its record's offset from `self`; else 0 */
    uint64_t *used_map;  /* granules that are in a span */
    uint64_t *dirty_map; /* granules that are in none, and have not been given back */

    uint32_t dirty_granules;
    uint32_t metadata_committed; /* bytes from `self` */
};

struct arena_record {
    uint32_t id;
    uint32_t corrupt;
    uint32_t threads; /* attached now */
    uint32_t unused;
    struct heap *heaps[HEAP_KINDS];
};

struct thread_record {
    struct thread_record *next;
    uint32_t id; /* the kernel's; 0 for a spare record */
    uint32_t arena;
};

struct context_record {
    struct context_record *next;
    uint32_t number; /* 0 for a spare record */
    uint32_t parent;
    uint32_t deleted; /* it stays to name the blocks that it had */
    uint32_t unused;
    char name[FINDING_NAME_SIZE];
};

/* Everything is reached from here.  It lies in the library's own data, at a multiple of CACHE_LINE. */
struct root {
    uint64_t magic;
    uint32_t version;
    uint32_t level; /* enum level */
    struct root *self;
    uint64_t page_size;
    struct patterns patterns;

    const void *stacks;                /* rt/unwind/stack_layout.h */
    const uint64_t *internal_mappings; /* the head of the list in rt/os/os.h */
    struct site *sites;
    struct span *mapped; /* every mapped block, live or free, linked by `next` */
    struct thread_record *threads;
    struct context_record *contexts;
    uint32_t site_count;
    uint32_t finding_count;
    uint64_t findings_dropped; /* those that came when `findings` was full */

    struct arena_record *arenas[MAX_ARENAS + 1]; /* by id; NULL where there is none */
    struct finding findings[MAX_FINDINGS];
};

_Static_assert(sizeof(struct slot_detail) == 12 && sizeof(struct site) == 12, "the format has changed");
_Static_assert(offsetof(struct span, magic) == CACHE_LINE, "free reads one line of a span");
_Static_assert(offsetof(struct span, words) == 128, "the format has changed");
_Static_assert(sizeof(struct heap) == 136, "the format has changed");
_Static_assert(sizeof(struct arena_record) == 40, "the format has changed");
_Static_assert(sizeof(struct thread_record) == 16, "the format has changed");
_Static_assert(sizeof(struct context_record) == 56, "the format has changed");
_Static_assert(offsetof(struct root, arenas) == 128, "the format has changed");
_Static_assert(offsetof(struct root, findings) == 2184, "the format has changed");

static inline bool format_is_known(uint32_t version)
{
    return version >= 1 && version <= FORMAT_VERSION;
}

/* With SPAN_FULL_CHECKS, how far the canary reaches past a block at least, if the slot has the room. */
enum { RED_ZONE_REACH = 256 };

/* A live block of `size` bytes is followed by canary up to this offset in its slot.  Ends fall on a multiple
 * of PATTERN_SIZE in memory; only a guarded block may start off one. */
static inline size_t span_canary_end(const struct span *span, size_t size)
{
    size_t skew = (uintptr_t)span->base % PATTERN_SIZE;
    size_t reach = span->flags & SPAN_FULL_CHECKS ? RED_ZONE_REACH : 1;
    return min_size(align_up(skew + size + reach, PATTERN_SIZE) - skew, span->slot_size);
}

/* Where its last slot ends; or less, for a freed mapped block that has kept only its first addresses. */
static inline uint64_t span_slots_end(const struct span *span)
{
    return min_size((uintptr_t)span->base + span->slot_count * span->slot_size,
                    (uintptr_t)span->start + span->length);
}

/* A free slot holds poison up to this offset. */
static inline size_t span_poison_end(const struct span *span)
{
    size_t room = span->slot_size - span->fence;
    return span->flags & SPAN_FULL_CHECKS ? room : min_size(room, PATTERN_SIZE);
}

/* The same for the slot with this word.  One that has never been a block has poison only at its start. */
static inline size_t span_slot_poison_end(const struct span *span, uint32_t word)
{
    return min_size(span_poison_end(span), word_is_free_as(word, FREE_FRESH) ? PATTERN_SIZE : SIZE_MAX);
}

static inline bool span_slot_is_thinned(const struct span *span, uint32_t word)
{
    return word_is_free_as(word, FREE_THINNED) && span->flags & SPAN_THINNED;
}

static inline bool map_has(const uint64_t *map, size_t index)
{
    return map[index / 64] >> index % 64 & 1;
}

static inline size_t map_size(size_t bits)
{
    return align_up(bits, 64) / 64 * sizeof(uint64_t);
}
