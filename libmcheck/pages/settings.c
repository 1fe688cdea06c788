#include "libmcheck/pages/settings.h"

#include "libmcheck/rt/os/os.h"

enum { SAMPLE_RATE = 4096, SAMPLE_SPACING = 20 };

struct settings settings;

struct settings settings_of_level(enum level level)
{
    bool debugging = level != LEVEL_FAST;
    size_t address_limit = os_address_space_limit();
    return (struct settings){
        .level = level,
        .full_checks = debugging,
        .whole_stacks = debugging,
        .check_family = debugging,
        .check_size = debugging,
        .huge_pages = true,
        .may_merge_pages = os_allows_huge_pages(), /* now, before any sandbox forbids opening a file */
        /* gdb's gcore writes zeros from a page guarded by MADV_GUARD_INSTALL to the end of its mapping. */
        .guard_by_protection = level != LEVEL_GUARD,
        .stack_depth = debugging ? WHOLE_STACK_DEPTH : SITE_DEPTH,
        .cpus = os_cpu_count(),
        .quarantine_bytes = debugging ? min_size(8 * MIB, address_limit / 32) : 0,
        .context_cache = 4 * MIB,
        .guard_alignment = MIN_ALIGNMENT,
        .guard_effort = 100,
        .guard_budget = GIB,
        .sample_rate = debugging ? 0 : SAMPLE_RATE,
        .sample_spacing = SAMPLE_SPACING,
        .trim_threshold = AUTOMATIC,
        .top_pad = 128 * KIB,
        .mmap_threshold = AUTOMATIC,
        .mmap_max = 65536,
        .arena_max = AUTOMATIC,
        .address_limit = address_limit,
    };
}

size_t settings_mmap_threshold(void)
{
    size_t threshold = TUNABLE(mmap_threshold);
    return threshold == AUTOMATIC ? 2 * MIB : threshold;
}

void settings_refresh_address_limit(void)
{
    TUNE(address_limit, os_address_space_limit());
}
