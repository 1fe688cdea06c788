#include "libmtrace/sampler.h"

#include "libmcheck/rt/os/os.h"
#include "libmtrace/file.h"
#include "libmtrace/options.h"

enum { BUCKET_BITS = 16, SAMPLES_AT_ONCE = 4000 };

struct sample {
    const void *block;
    struct sample *next;
};

/* Most releases find their bucket empty, which they see without the lock. */
static struct sample **buckets, *spare;

static __thread uint64_t random_state, bytes_until_draw;

/* SplitMix64. */
static uint64_t next_random(void)
{
    uint64_t value = random_state += 0x9e3779b97f4a7c15;
    value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
    value = (value ^ value >> 27) * 0x94d049bb133111eb;
    return value ^ value >> 31;
}

/* Without libm: the exponent's share, and three terms of the series of artanh for the rest. */
static double natural_log(uint64_t value)
{
    const double log_of_2 = 0.6931471805599453;
    unsigned exponent = floor_log2(value);
    double rest = (double)value / (double)((uint64_t)1 << exponent), z = (rest - 1) / (rest + 1);
    return exponent * log_of_2 + 2 * z * (1 + z * z * (1.0 / 3 + z * z / 5));
}

/* Exponentially distributed, so that no pattern of sizes can stay in step with it. */
static uint64_t next_gap(void)
{
    const uint64_t range = (uint64_t)1 << 52;
    double gap = natural_log(range) - natural_log(next_random() % range + 1);
    return (uint64_t)(gap * (double)trace_options.sample_bytes) + 1;
}

bool sampler_draws(size_t size)
{
    if (unlikely(bytes_until_draw == 0)) {
        random_state = os_random();
        bytes_until_draw = next_gap();
    }
    size = max_size(size, 1);
    if (likely(size < bytes_until_draw)) {
        bytes_until_draw -= size;
        return false;
    }
    bytes_until_draw = next_gap();
    return true;
}

static struct sample **bucket_of(struct sample **table, const void *block)
{
    return &table[(uintptr_t)block * 0x9e3779b97f4a7c15 >> (64 - BUCKET_BITS)];
}

static struct sample *new_sample(void)
{
    if (!buckets)
        __atomic_store_n(&buckets, os_map_internal(sizeof(void *) << BUCKET_BITS), __ATOMIC_RELAXED);
    if (buckets && !spare) {
        spare = os_map_internal(SAMPLES_AT_ONCE * sizeof *spare);
        for (size_t i = 1; spare && i < SAMPLES_AT_ONCE; i++)
            spare[i - 1].next = &spare[i];
    }
    struct sample *sample = spare;
    if (sample)
        spare = sample->next;
    return sample;
}

void sampler_remember(const void *block)
{
    lock(&trace_lock, RANK_TRACE);
    struct sample *sample = new_sample();
    if (sample) {
        struct sample **bucket = bucket_of(buckets, block);
        *sample = (struct sample){block, *bucket};
        __atomic_store_n(bucket, sample, __ATOMIC_RELAXED);
    } else {
        trace_file_cut();
    }
    unlock(&trace_lock, RANK_TRACE);
}

bool sampler_forget(const void *block)
{
    /* Relaxed: whatever handed the block to this thread also made its sample visible. */
    struct sample **table = __atomic_load_n(&buckets, __ATOMIC_RELAXED);
    struct sample **link = table ? bucket_of(table, block) : NULL;
    if (likely(!link || !__atomic_load_n(link, __ATOMIC_RELAXED)))
        return false;
    lock(&trace_lock, RANK_TRACE);
    while (*link && (*link)->block != block)
        link = &(*link)->next;
    struct sample *sample = *link;
    if (sample) {
        __atomic_store_n(link, sample->next, __ATOMIC_RELAXED);
        sample->next = spare;
        spare = sample;
    }
    unlock(&trace_lock, RANK_TRACE);
    return sample != NULL;
}

void sampler_reset(void)
{
    buckets = NULL;
    spare = NULL;
    bytes_until_draw = 0;
}
