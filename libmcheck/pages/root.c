#include "libmcheck/pages/root.h"

#include "libmcheck/format/pattern.h"
#include "libmcheck/pages/settings.h"
#include "libmcheck/rt/os/os.h"
#include "libmcheck/rt/random.h"
#include "libmcheck/rt/unwind/stack.h"

struct root root __attribute__((aligned(CACHE_LINE)));

uint8_t junk_pattern[PATTERN_SIZE];
static struct site sites[SITES];

void root_start(uint64_t random)
{
    for (size_t i = 0; i < PATTERN_SIZE; i++) {
        uint8_t byte = (uint8_t)(LOWEST_PATTERN_BYTE + random_below(&random, PATTERN_BYTES));
        root.patterns.canary[i] = byte;
        root.patterns.poison[i] = settings.perturb ? (uint8_t)settings.perturb : byte;
    }
    pattern_junk(root.patterns.canary, junk_pattern);
    root.version = FORMAT_VERSION;
    root.level = settings.level;
    root.self = &root;
    root.page_size = os_page_size();
    root.stacks = &stack_depot;
    root.internal_mappings = &os_internal_mappings;
    root.sites = sites;
    root.site_count = 1;
    __atomic_store_n(&root.magic, ROOT_MAGIC, __ATOMIC_RELEASE); /* for a reader outside the process */
}

static const void *read_here(void *context, uint64_t address, size_t size)
{
    (void)context, (void)size;
    return (const void *)address;
}

struct view root_view(void)
{
    return (struct view){.read = read_here, .patterns = root.patterns, .sites = sites, .site_count = SITES};
}

enum reading root_open_span(const struct span *span, struct view *view, struct span_view *opened)
{
    *view = root_view();
    if (!span->heap)
        return span_open(view, NULL, (uintptr_t)span, opened);
    struct heap_view heap;
    enum reading reading = heap_open(view, (uintptr_t)span->heap, &heap);
    return reading == READ_OK ? span_open(view, &heap, (uintptr_t)span, opened) : reading;
}
