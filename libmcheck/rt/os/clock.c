#include "libmcheck/rt/os/clock.h"

#include "libmcheck/rt/os/kernel.h"
#include "libmcheck/rt/unwind/symbol.h"

#include <time.h>

typedef int clock_reader(clockid_t clock, struct timespec *time);

static int read_by_system_call(clockid_t clock, struct timespec *time)
{
    return (int)KERNEL(clock_gettime, clock, time);
}

static uint64_t nanoseconds_on(clockid_t clock)
{
    static clock_reader *known;
    clock_reader *reader = __atomic_load_n(&known, __ATOMIC_RELAXED);
    if (unlikely(!reader)) {
        reader = symbol_in_vdso("__vdso_clock_gettime");
        if (!reader)
            reader = symbol_in_vdso("__kernel_clock_gettime");
        if (!reader)
            reader = read_by_system_call;
        __atomic_store_n(&known, reader, __ATOMIC_RELAXED);
    }
    struct timespec time = {0};
    reader(clock, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

uint64_t clock_nanoseconds(void)
{
    return nanoseconds_on(CLOCK_MONOTONIC);
}

uint32_t clock_milliseconds(void)
{
    return (uint32_t)(nanoseconds_on(CLOCK_MONOTONIC_COARSE) / 1000000);
}
