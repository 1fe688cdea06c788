#include "libmcheck/guard/sample.h"

#include "libmcheck/pages/settings.h"
#include "libmcheck/rt/os/clock.h"
#include "libmcheck/rt/random.h"

static uint64_t draw_distance(struct sampler *sampler)
{
    return random_below(&sampler->random, 2 * settings.sample_rate - 1);
}

bool sampler_picks(struct sampler *sampler, uint64_t allocation)
{
    static uint32_t last_sample; /* relaxed: a race costs one sample more or less */
    if (sampler->next == 0)
        sampler->next = settings.sample_rate > 0 ? allocation + draw_distance(sampler) : UINT64_MAX;
    if (allocation < sampler->next)
        return false;
    sampler->next = allocation + 1 + draw_distance(sampler);
    uint32_t now = clock_milliseconds();
    if (now - __atomic_load_n(&last_sample, __ATOMIC_RELAXED) < settings.sample_spacing)
        return false;
    __atomic_store_n(&last_sample, now, __ATOMIC_RELAXED);
    return true;
}
