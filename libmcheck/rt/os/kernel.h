/* The one way into the kernel.  libc's wrappers will not do: a program may replace them with versions that
 * allocate, some are cancellation points, and all set errno.  A failure is a negated errno value. */
#pragma once

#include <stdbool.h>
#include <sys/syscall.h>

/* Alone in its file, so that a test can fail or count calls with the linker's --wrap. */
long kernel_call(long number, long a, long b, long c, long d, long e, long f);

/* KERNEL(name, up to six arguments) */
#define KERNEL(...) KERNEL_PADDED(SYS_##__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define KERNEL_PADDED(number, a, b, c, d, e, f, ...) \
    kernel_call(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

static inline bool kernel_failed(long result)
{
    enum { HIGHEST_ERRNO = 4095 };
    return result < 0 && result >= -HIGHEST_ERRNO;
}
