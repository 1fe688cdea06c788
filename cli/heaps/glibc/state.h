/* The state of one reading of glibc's heap, and its steps, in the order that read.c takes them. */
#pragma once

#include "cli/heaps/glibc/layout.h"
#include "cli/heaps/glibc/marks.h"
#include "cli/heaps/reader.h"
#include "libmcheck/rt/base.h"

struct parameters {
    bool found;
    uint64_t mapped_blocks, mapped_bytes;
    uint64_t heap_base; /* where the main arena's memory starts, or 0 */
};

struct arena {
    uint32_t id;
    uint64_t address;
    bool is_main;
    const struct arena_head *head; /* these two are NULL if the record is not in the core */
    const struct arena_body *body;
    struct parameters parameters; /* of a main arena */
    uint64_t memory_found;        /* in its runs */
    unsigned suspicions;
    bool excused; /* its suspicions are all explained by a malloc or free in progress */
    bool listed;  /* in the ring of arenas */
};

/* A stretch of consecutive chunks, from `first` up to the top or a fence; or one mapped chunk. */
struct run {
    uint64_t start, first, end;
    uint64_t top;        /* the arena's, if it is in this run; or 0 */
    uint64_t released;   /* bytes after `end` that the heap once had */
    struct arena *arena; /* NULL for a mapped chunk */
};

/* A thread, a tcache, or both. */
struct owner {
    const struct thread *thread;
    struct arena *arena;
    uint64_t tcache; /* the block's address, or 0 */
    uint64_t cached_blocks, cached;
};

/* Something is wrong.  It is a finding unless it follows from other damage, or from a call in progress. */
struct suspicion {
    struct finding record;
    char *detail;
    struct arena *arena;  /* no finding if a thread was changing this; may be NULL */
    bool breaks_walk;     /* a chunk's header is lost */
    struct range hides;   /* if so, the chunks that the walk then had to skip */
    uint64_t involves[2]; /* chunks whose loss would explain this; or 0 */
};

struct glibc {
    struct heap_model *heap;
    const struct target *target;
    unsigned parts;
    struct traits traits;

    GPtrArray *arenas;        /* of struct arena, by id */
    GHashTable *arena_places; /* the same, by address */
    GArray *runs;             /* of struct run, by address and disjoint */
    GArray *owners;           /* of struct owner; the threads come first */
    GHashTable *tcaches;      /* the set of their addresses */
    struct marks marks;       /* the chunks that are in a cache, or are one */
    bool lost_entries;        /* a tcache's list is broken, so some of its chunks are not marked */
    GArray *suspicions;
    uint64_t suspicions_omitted;

    struct range malloc_code; /* empty if unknown */
    bool died_in_malloc;
    size_t threads_outside; /* this many, from the first, are known not to be in malloc */
};

/* arenas.c: the main arenas, and the rings that they lead to. */
void glibc_find_arenas(struct glibc *glibc);
/* The arena at `address`, added if it is new.  NULL if the memory there is present, and is no arena. */
struct arena *glibc_adopt_arena(struct glibc *glibc, uint64_t address);
struct arena *glibc_add_lost_main_arena(struct glibc *glibc);
/* The module that holds the main arena, or NULL. */
const struct target_module *glibc_module(const struct glibc *glibc);
uint64_t glibc_system_memory(const struct glibc *glibc, const struct arena *arena);

/* runs.c: the heaps of every arena. */
void glibc_find_runs(struct glibc *glibc);
const struct run *glibc_run_at(const struct glibc *glibc, uint64_t address);
void glibc_sort_runs(struct glibc *glibc);
/* The end of the writable mappings that follow on from `address`, but no further than `limit`. */
uint64_t glibc_mapped_until(const struct glibc *glibc, uint64_t address, uint64_t limit);

/* Whether any of the `size` bytes are of a heap but not in the core: cut off, or kept out by MADV_DONTDUMP.
 * Nothing that leads there can be called wrong. */
bool glibc_is_absent(const struct glibc *glibc, uint64_t address, size_t size);

/* scan.c: what no record points to, which is mapped chunks and the main arena's scattered runs. */
void glibc_scan_pages(struct glibc *glibc);

/* threads.c */
void glibc_find_owners(struct glibc *glibc);
void glibc_find_malloc_code(struct glibc *glibc);
bool glibc_is_malloc_code(const struct glibc *glibc, uint64_t pc);
/* Whether a thread may have been changing the arena.  These three unwind stacks: ask only when in doubt. */
bool glibc_arena_is_busy(struct glibc *glibc, const struct arena *arena);
bool glibc_thread_in_malloc(const struct glibc *glibc, const struct thread *thread);
bool glibc_any_thread_in_malloc(struct glibc *glibc);

/* tcache.c: recognising one. */
const struct tcache_shape *glibc_tcache_shape(uint64_t size);
/* Adds the block as a tcache whose thread is unknown, if its contents prove it one. */
bool glibc_adopt_tcache(struct glibc *glibc, uint64_t chunk, uint64_t size, bool even_if_empty);
/* The first entry and the count of each bin.  False if the tcache is not in the core. */
bool glibc_read_tcache(const struct glibc *glibc, const struct tcache_shape *shape, uint64_t address,
                       uint64_t *entries, unsigned *counts);
/* The size of the chunk, if it is in a run and belongs in this bin of a tcache or fastbins; or 0. */
uint64_t glibc_size_in_bin(const struct glibc *glibc, uint64_t chunk, unsigned bin);

/* caches.c: marks what the tcaches and fastbins hold. */
void glibc_follow_caches(struct glibc *glibc);

/* walk.c: every chunk.  Returns false if it met new tcaches, which makes its results stale. */
bool glibc_walk(struct glibc *glibc, bool adopt_tcaches);

/* suspicions.c */
struct block_record glibc_block_record(const struct arena *arena, uint64_t chunk, uint64_t size, bool live);
/* Fills in the record's arena, count and bytes. */
void glibc_suspect(struct glibc *glibc, struct suspicion suspicion, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
void glibc_suspect_record(struct glibc *glibc, struct arena *arena, uint64_t address, const char *structure,
                          const char *problem);
void glibc_judge_suspicions(struct glibc *glibc);
/* The kind of misuse that this message of glibc's malloc reports; FINDING_NONE for any other text. */
enum finding_kind glibc_complaint_kind(const char *message);

/* last_call.c: a finding for the call that glibc died in, unless damage explains it. */
void glibc_explain_last_call(struct glibc *glibc);

static inline struct run *run_number(const struct glibc *glibc, size_t index)
{
    return &g_array_index(glibc->runs, struct run, index);
}

static inline struct owner *owner_number(const struct glibc *glibc, size_t index)
{
    return &g_array_index(glibc->owners, struct owner, index);
}

/* NULL unless `address` is aligned for the type and all of it is in the core. */
#define GLIBC_VIEW(glibc, type, address)                                                                    \
    ((address) % sizeof(uint64_t) == 0 ? (const type *)target_bytes((glibc)->target, address, sizeof(type)) \
                                       : NULL)
