/* What ThreadSanitizer must be told about the heap, in the build of races.c that it watches. */
#include "libmcheck/api/other_allocator.h"
#include "libmcheck/rt/os/kernel.h"

#include <errno.h>
#include <sys/mman.h>

long __real_kernel_call(long number, long a, long b, long c, long d, long e, long f);

/* Or libmcheck would step aside for the sanitizer's malloc. */
__attribute__((constructor)) static void serve_regardless(void)
{
    library_role = ROLE_SERVING;
}

/* A block's last byte of canary is also the next block's first.  malloc writes whole vectors, and so may
 * store there the value that is there already, while another thread's free is checking it. */
const char *__tsan_default_suppressions(void)
{
    return "race:fast_canaries_hold\n";
}

/* It must see addresses being mapped and unmapped, or it takes their next user for the last one's rival.  So
 * the linker's --wrap sends those calls through libc. */
long __wrap_kernel_call(long number, long a, long b, long c, long d, long e, long f)
{
    int saved_errno = errno;
    long result;
    if (number == SYS_mmap)
        result = (long)mmap((void *)a, (size_t)b, (int)c, (int)d, (int)e, f);
    else if (number == SYS_munmap)
        result = munmap((void *)a, (size_t)b);
    else if (number == SYS_mremap && !(d & MREMAP_FIXED))
        return -ENOMEM; /* it cannot be shown growth in place; the allocator then moves to a new mapping */
    else
        return __real_kernel_call(number, a, b, c, d, e, f);
    result = result == -1 ? -errno : result;
    errno = saved_errno;
    return result;
}
