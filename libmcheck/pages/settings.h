/* How the heap behaves.  process/ fills these in before the first block exists. */
#pragma once

#include "libmcheck/format/layout.h"

/* In place of a limit: the heap chooses. */
#define AUTOMATIC (SIZE_MAX - 1)

/* Frames kept of a stack: at fast, above it, and where suppressions are matched. */
enum { SITE_DEPTH = 4, WHOLE_STACK_DEPTH = 16, MATCHED_STACK_DEPTH = 32 };

struct settings {
    /* Fixed at start-up. */
    enum level level;
    bool full_checks;  /* those of the full level, which the guard level has too */
    bool whole_stacks; /* new spans of slots are SPAN_STACKS */
    bool own_poison;   /* MALLOC_PERTURB_ made the poison differ from the canary; mallopt cannot undo it */
    bool check_family;
    bool check_size;
    bool huge_pages;
    bool may_merge_pages; /* whether the system lets small pages be merged into huge ones */
    bool guard_before;
    bool guard_by_protection; /* rather than by MADV_GUARD_INSTALL */
    unsigned stack_depth;
    unsigned cpus;
    size_t context_cache; /* idle bytes that memory contexts may keep */
    size_t guard_alignment;
    size_t guard_effort;     /* of the full level, in percent */
    size_t sample_rate;      /* one block in this many is guarded; 0 for none */
    uint32_t sample_spacing; /* but none within this many milliseconds of the last */

    /* These may change at any time, by mallopt above all: use TUNABLE and TUNE. */
    size_t trim_threshold; /* or AUTOMATIC */
    size_t top_pad;
    size_t mmap_threshold; /* or AUTOMATIC */
    size_t mmap_max;
    size_t quarantine_bytes; /* of the long quarantine; 0 for none */
    size_t guard_budget;
    size_t arena_max;     /* or AUTOMATIC */
    size_t address_limit; /* RLIMIT_AS, when it was last read */
    size_t perturb;       /* a byte, or 0 for none */
};

extern HIDDEN struct settings settings;

/* Relaxed: each stands alone, and a request that races with mallopt may see either value. */
#define TUNABLE(name) __atomic_load_n(&settings.name, __ATOMIC_RELAXED)
#define TUNE(name, value) __atomic_store_n(&settings.name, (value), __ATOMIC_RELAXED)

/* The settings of a level, before any option. */
struct settings settings_of_level(enum level level);

/* Requests of this size or more get a mapping of their own. */
size_t settings_mmap_threshold(void);

/* Reads RLIMIT_AS again.  Only for when memory is short or at the debugging levels: a sandbox that was made
 * for glibc's malloc may not allow the call. */
void settings_refresh_address_limit(void);
