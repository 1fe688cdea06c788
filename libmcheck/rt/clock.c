#include "libmcheck/rt/clock.h"

#include <time.h>

#include "libmcheck/rt/kernel.h"
#include "libmcheck/rt/symbol.h"

enum { NANOSECONDS_PER_SECOND = 1000 * 1000 * 1000, NANOSECONDS_PER_MILLISECOND = 1000 * 1000 };

typedef int clock_reader(clockid_t, struct timespec *);

static clock_reader read_first_time, *reader = read_first_time;

static int read_from_kernel(clockid_t clock, struct timespec *time)
{
    return (int)KERNEL(clock_gettime, clock, time);
}

static int read_first_time(clockid_t clock, struct timespec *time)
{
    clock_reader *found = symbol_in_vdso("__vdso_clock_gettime");
    if (!found)
        found = symbol_in_vdso("__kernel_clock_gettime");
    if (!found)
        found = read_from_kernel;
    __atomic_store_n(&reader, found, __ATOMIC_RELAXED);
    return found(clock, time);
}

static uint64_t read_clock(clockid_t clock)
{
    struct timespec time = {0};
    __atomic_load_n(&reader, __ATOMIC_RELAXED)(clock, &time);
    return (uint64_t)time.tv_sec * NANOSECONDS_PER_SECOND + (uint64_t)time.tv_nsec;
}

uint64_t clock_nanoseconds(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

uint32_t clock_milliseconds(void)
{
    return (uint32_t)(read_clock(CLOCK_MONOTONIC_COARSE) / NANOSECONDS_PER_MILLISECOND);
}
