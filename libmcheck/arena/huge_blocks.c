#include "libmcheck/arena/huge_blocks.h"

#include "libmcheck/format/pattern.h"
#include "libmcheck/pages/heap.h"
#include "libmcheck/pages/root.h"
#include "libmcheck/pages/settings.h"
#include "libmcheck/rt/os/os.h"

enum {
    SAMPLES = 8,
    WRITTEN_IF_FILLED = 6,
    MOST_GROWTH = 4, /* times its length; a longer leap says nothing of how the rest will be used */
};

static bool could_gain(const struct span *span)
{
    return settings.huge_pages && span->length >= HUGE_PAGE;
}

/* They lie in the first three quarters, as the rest may be spare room. */
static char *sample_at(const struct span *span, size_t sample)
{
    return span->base + align_down(span->slot_size / 4 * 3 / SAMPLES * (sample + 1), PATTERN_SIZE) -
           PATTERN_SIZE;
}

void huge_blocks_mark_samples(struct span *span, size_t old_length)
{
    /* Not in the new part, where a mark would make a huge page resident. */
    const char *old_end = span->start + old_length;
    for (size_t sample = 0; could_gain(span) && sample < SAMPLES && sample_at(span, sample) < old_end;
         sample++) {
        vector_store(sample_at(span, sample), vector_load(root.patterns.poison));
        span->flags |= SPAN_MARKED;
    }
}

void huge_blocks_judge(struct span *span)
{
    size_t marks = 0, written = 0;
    for (size_t sample = 0; could_gain(span) && sample < SAMPLES; sample++) {
        vector found = vector_load(sample_at(span, sample));
        bool is_mark = vector_equal(found, vector_load(root.patterns.poison));
        marks += is_mark;
        written += !is_mark && !vector_equal(found, (vector){0});
    }
    bool filled = span->flags & SPAN_MARKED ? marks == 0 : written >= WRITTEN_IF_FILLED;
    span->flags &= ~(uint32_t)SPAN_FILLED;
    span->flags |= filled ? SPAN_FILLED : 0u;
}

void huge_blocks_advise(struct span *span, size_t old_length, void *whole, size_t whole_length)
{
    span->flags &= ~(uint32_t)SPAN_MARKED; /* the samples are now elsewhere */
    bool wanted = span->flags & SPAN_FILLED && span->length / MOST_GROWTH <= old_length;
    bool advised = span->flags & SPAN_HUGE; /* advice outlasts mremap */
    if (span->length > old_length && wanted != advised &&
        os_advise(whole, whole_length, wanted ? MADV_HUGEPAGE : MADV_NOHUGEPAGE))
        span->flags ^= SPAN_HUGE;
}
