/* A heap as the analyses see it, whichever allocator made it.  Nothing here is a guess: what could not be
 * read is left out, and `complete` says so. */
#pragma once

#include "cli/base/error.h"
#include "cli/base/range.h"
#include "cli/heaps/blocks.h"
#include "cli/target/fault.h"
#include "libmcheck/format/finding.h"

/* What an allocator's records can tell.  Code outside this folder asks these, never which allocator it is. */
struct allocator {
    const char *name;
    bool is_unknown;        /* no reader could read the heap, so the model is empty */
    bool records_stacks;    /* where each block was allocated and freed, and where each finding was made */
    bool has_contexts;      /* memory contexts */
    const char *caches;     /* where freed blocks wait for reuse, as in "12 freed blocks in ..." */
    const char *trim;       /* the call that gives free memory back to the system, or NULL */
    const char *blind_spot; /* a sentence on the damage that leaves no trace, or NULL */
};

/* The costly parts of a heap, which are built only on request. */
enum heap_part {
    HEAP_BLOCKS = 1 << 0,     /* `blocks` */
    HEAP_FINDINGS = 1 << 1,   /* check every block, and explain the crash; without it `findings` has what was
                                 noticed in passing */
    HEAP_OR_UNKNOWN = 1 << 2, /* if no reader can read the heap, make an empty model whose gap says why */
};

/* Where the bytes are.  No byte is in two accounts. */
struct heap_accounts {
    uint64_t live_blocks;
    uint64_t cached_blocks;
    uint64_t live;
    uint64_t overhead; /* rounding and metadata */
    uint64_t cached;   /* freed, and kept for one size: tcache, fastbins, magazines, quarantine */
    uint64_t free;     /* free, but still held */
    uint64_t released; /* given back to the system, or never touched */
    uint64_t unknown;  /* in a heap, but missing from the input or too damaged to read */

    uint64_t scattered; /* the part of `free` that lies between live blocks */
};

struct heap_arena {
    uint32_t id;
    bool corrupt;     /* marked so by the allocator, or found damaged */
    uint64_t address; /* of the allocator's record; 0 if that is missing */
    uint64_t threads; /* how many are attached */
    struct heap_accounts accounts;
};

enum region_kind {
    REGION_HEAP,   /* a range that an arena cuts blocks from */
    REGION_MAPPED, /* one block's own mapping */
};

struct heap_region {
    uint64_t start, end;
    enum region_kind kind;
    uint32_t arena; /* an id, or NO_ARENA */
    struct heap_accounts accounts;
};

/* Blocks of up to `size` bytes, and more than the class before. */
struct heap_class {
    uint64_t size;
    struct heap_accounts accounts;
};

struct heap_thread {
    uint32_t id;    /* the kernel's; 0 if a cache could not be tied to its thread */
    uint32_t arena; /* an id, or NO_ARENA */
    uint64_t cached_blocks;
    uint64_t cached;
    bool knows_cache;
};

struct heap_context {
    uint32_t number;
    uint32_t parent; /* 0 for none */
    char name[FINDING_NAME_SIZE];
    struct heap_accounts accounts; /* without its children */
    bool deleted;                  /* it is kept to name the blocks that it had */
};

struct heap_finding {
    struct finding record; /* its stack numbers are for resolve.h */
    bool recorded;         /* by the allocator, while the process ran; otherwise found by reading */
    bool at_crash;         /* it is what the process died of, so its stack is the dying thread's */
    char *detail;          /* a sentence on what is wrong, or NULL */
};

/* The few live blocks that keep much free memory from going back to the system. */
struct heap_pinning {
    uint64_t blocks;
    uint64_t bytes;   /* that they pin */
    uint64_t example; /* the address of one */
};

/* What the allocator writes where the program has no right to read.  A pattern of zeros means none. */
struct heap_fills {
    uint8_t poison[FILL_SIZE], canary[FILL_SIZE], junk[FILL_SIZE]; /* as in format/crash.h */
    uint8_t link_size[PLACES]; /* the bytes at the start of a freed block that its list takes */
};

/* A register of the faulting thread that points into a block, or holds a fill. */
struct crash_register {
    const char *name;
    uint64_t value;
    struct block_record block; /* BLOCK_NONE for a fill */
    const char *fill;          /* "poison", "junk", "canary" or NULL */
};

/* Filled in only with HEAP_FINDINGS. */
struct heap_crash {
    bool has_fault, is_in_allocator;
    struct fault fault;
    struct crash_explanation explanation;
    struct crash_register registers[MAX_REGISTERS];
    size_t register_count;
};

struct heap_model {
    struct target *target; /* borrowed */
    const struct allocator *allocator;
    /* A shared library that is nothing but the allocator, so that its variables are no roots; or NULL. */
    const struct target_module *library;
    char *layout; /* for people: the allocator's version, level or features */

    bool complete; /* every block was read */
    bool
        withholds_contents; /* MADV_DONTDUMP kept part of the heap out of the core, with any pointers in it */
    GPtrArray *gaps;        /* of sentences: why it is not complete */
    GPtrArray *notes;       /* of sentences: what else a reader of the results should know */
    char *abort_message;    /* what glibc printed before it aborted, or NULL */

    struct heap_crash crash;
    struct heap_fills fills;

    unsigned parts;       /* that were read: a crash adds HEAP_BLOCKS */
    struct blocks blocks; /* empty without HEAP_BLOCKS */
    struct heap_accounts accounts;
    struct heap_accounts mapped; /* the part that is in blocks' own mappings */
    struct heap_pinning pinning;
    uint32_t pool_arena; /* the id of the one that is libmcheck's pool of guarded blocks, or NO_ARENA */
    GArray *arenas;      /* of struct heap_arena, by id */
    GArray *regions;     /* of struct heap_region, by address */
    GArray *classes;     /* of struct heap_class, by size; only those in use */
    GArray *threads;     /* of struct heap_thread */
    GArray *contexts;    /* of struct heap_context, by number; libmcheck only */
    GArray *findings;    /* of struct heap_finding: the crash's, the recorded ones, then causes before their
                            effects */
    uint64_t findings_omitted; /* beyond HEAP_MAX_FINDINGS */

    /* Of struct range, by address and disjoint: all the regions, and the allocator's records elsewhere.
     * Memory in them is never a root. */
    GArray *owned;
    /* Of struct range: slots that a thread is in the middle of resizing or freeing.  They are roots. */
    GArray *busy;
    /* Of uint64_t: live blocks that a thread inside the allocator knows only by their records.  They are
     * roots. */
    GArray *in_flight;

    uint64_t stack_depot; /* these two are for resolve.h */
    GHashTable *stacks;
};

enum { HEAP_MAX_FINDINGS = 1000 };

/* Reads the heap of whichever allocator `target` uses.  `parts` is a set of enum heap_part.  Damage and
 * missing memory are not errors; without HEAP_OR_UNKNOWN, an allocator or a layout that we do not know is. */
struct heap_model *heap_read(struct target *target, unsigned parts, GError **error);
void heap_free(struct heap_model *heap);

typedef struct heap_model Heap; /* for g_autoptr */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Heap, heap_free)

/* The region that holds `address`, or NULL. */
const struct heap_region *heap_region_at(const struct heap_model *heap, uint64_t address);

static inline bool heap_is_pool(const struct heap_model *heap, uint32_t arena)
{
    return arena != NO_ARENA && arena == heap->pool_arena;
}

struct heap_residency {
    uint64_t heap, other;
};

/* Estimates the process's private resident bytes.  False if the core does not tell. */
bool heap_residency(const struct heap_model *heap, struct heap_residency *resident);

/* What the allocator holds of the system's memory. */
static inline uint64_t heap_held(const struct heap_accounts *accounts)
{
    return accounts->live + accounts->overhead + accounts->cached + accounts->free + accounts->unknown;
}
