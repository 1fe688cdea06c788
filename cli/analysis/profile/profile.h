/* What a trace says about its program: the peak and who held it, what was never freed, and the churn.
 * The selected processes count together, each from its start to its end. */
#pragma once

#include "cli/analysis/call_tree.h"
#include "cli/analysis/rows.h"
#include "cli/analysis/wrappers.h"
#include "cli/target/symbols/symbols.h"
#include "cli/trace/events.h"

enum profile_view {
    PROFILE_PEAK,        /* the blocks that were live when live bytes were highest */
    PROFILE_UNFREED,     /* those that were live when their process ended */
    PROFILE_ALLOCATED,   /* all of them */
    PROFILE_SHORT_LIVED, /* those that their thread freed before it allocated again */
    PROFILE_VIEWS
};

/* The measures of profile_tree. */
enum {
    PROFILE_ALLOCATED_BLOCKS,
    PROFILE_ALLOCATED_BYTES,
    PROFILE_UNFREED_BLOCKS,
    PROFILE_UNFREED_BYTES,
    PROFILE_PEAK_BYTES,
    PROFILE_SHORT_LIVED_BLOCKS,
    PROFILE_MEASURES
};

enum { PROFILE_SIZE_CLASSES = 65, PROFILE_MOMENTS = 1024 };

struct process_profile {
    uint64_t allocations, live_bytes, peak_bytes;
    struct amount unfreed;
};

/* The most live bytes in each of `count` equal stretches of time. */
struct timeline {
    uint64_t bytes[PROFILE_MOMENTS];
    size_t count;
    unsigned stretch_log2;
};

typedef struct profile {
    struct trace *trace;
    char *title;
    bool complete;
    GPtrArray *problems; /* sentences, on why it is not complete */
    uint64_t sample_bytes;

    struct amount totals[PROFILE_VIEWS];
    uint64_t events, frees, failures, stray_frees, threads;
    uint64_t calls[TRACE_FUNCTIONS];
    struct amount sizes[PROFILE_SIZE_CLASSES]; /* class N has sizes above 2^(N-1), up to 2^N */
    struct process_profile *processes;         /* one for each of the trace's images */

    /* In nanoseconds from the first process's start; for mtrace's text, in lines. */
    uint64_t duration, peak_time;
    struct timeline timeline;

    struct events *source;
    GArray *sites;
    struct symbols *symbols;
    struct wrappers *wrappers;
} Profile;

/* What is counted for each allocating stack. */
struct profile_site {
    struct amount live;
    uint64_t peak_number; /* of the peak that amounts[PROFILE_PEAK] is from */
    struct amount amounts[PROFILE_VIEWS];
    uint64_t smallest, largest;
    const char *key; /* interned; NULL until the sites are named */
};

static inline struct profile_site *profile_site(const struct profile *profile, uint32_t site)
{
    return &g_array_index(profile->sites, struct profile_site, site);
}

/* Reads the whole trace.  The profile owns all three arguments. */
struct profile *profile_new(struct trace *trace, struct symbols *symbols, struct wrappers *wrappers);
void profile_free(struct profile *profile);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Profile, profile_free)

/* By the function that wanted the memory, each with its heaviest stack; unsorted. */
struct rows *profile_rows(struct profile *profile, enum profile_view view);

/* The `limit` largest of those rows, or all for 0: by bytes, or else by blocks. */
struct rows *profile_top(struct profile *profile, enum profile_view view, bool by_blocks, size_t limit);

struct call_tree *profile_tree(struct profile *profile);

static inline uint64_t size_class_largest(unsigned size_class)
{
    return size_class < PROFILE_SIZE_CLASSES - 1 ? (uint64_t)1 << size_class : UINT64_MAX;
}
