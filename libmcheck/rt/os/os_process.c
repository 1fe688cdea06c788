#include "libmcheck/rt/os/os.h"
#include "libmcheck/rt/text/compare.h"

#include <errno.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

/* The loader's record of the first stack: argc, then argv, then the environment. */
extern void *__libc_stack_end;

/* Weak and without a version, so that an older glibc than we were built with can still load us. */
extern char __libc_single_threaded __attribute__((weak));
__asm__(".symver __libc_single_threaded, __libc_single_threaded@");

const char *os_single_threaded = "";

__attribute__((constructor)) static void find_libcs_flag(void)
{
    if (&__libc_single_threaded)
        os_single_threaded = &__libc_single_threaded;
}

uint32_t os_process_id(void)
{
    return (uint32_t)KERNEL(getpid);
}

uint32_t os_parent_id(void)
{
    return (uint32_t)KERNEL(getppid);
}

uint32_t os_thread_id(void)
{
    return (uint32_t)KERNEL(gettid);
}

bool os_thread_exists(uint32_t thread)
{
    return KERNEL(tgkill, os_process_id(), thread, 0) != -ESRCH;
}

unsigned os_cpu_count(void)
{
    enum { MOST_CPUS = 4096 };
    uint64_t allowed[MOST_CPUS / 64] = {0};
    long bytes = KERNEL(sched_getaffinity, 0, sizeof allowed, allowed);
    unsigned count = 0;
    for (long i = 0; i < bytes / (long)sizeof *allowed; i++)
        for (uint64_t bits = allowed[i]; bits; bits &= bits - 1)
            count++;
    return count > 0 ? count : 1;
}

uint64_t os_random(void)
{
    uint64_t value = 0;
    if (KERNEL(getrandom, &value, sizeof value, GRND_NONBLOCK) == sizeof value)
        return value;
    /* getrandom fails early in boot, or in a sandbox.  The kernel's bytes for exec are mixed and not returned
     * as they are, because libc's stack protector uses them too. */
    uint64_t given[2] = {0};
    const void *at = (const void *)os_auxiliary(AT_RANDOM);
    if (at)
        memcpy(given, at, sizeof given);
    return given[0] * (given[1] | 1) ^ (uintptr_t)&value;
}

void os_nap(void)
{
    enum { NANOSECONDS_PER_SECOND = 1000000000 };
    /* By futex, which a sandbox must allow anyway. */
    KERNEL(futex, &(uint32_t){0}, FUTEX_WAIT_PRIVATE, 0,
           &(struct timespec){.tv_nsec = NANOSECONDS_PER_SECOND / NAPS_PER_SECOND});
}

_Noreturn void os_exit(int status)
{
    for (;;)
        KERNEL(exit_group, status);
}

static size_t limit_on(int resource)
{
    struct rlimit limit = {.rlim_cur = RLIM_INFINITY};
    KERNEL(prlimit64, 0, resource, NULL, &limit);
    return limit.rlim_cur;
}

size_t os_address_space_limit(void)
{
    return limit_on(RLIMIT_AS);
}

size_t os_file_size_limit(void)
{
    return limit_on(RLIMIT_FSIZE);
}

bool os_is_secure(void)
{
    return os_auxiliary(AT_SECURE) != 0;
}

bool os_accounts_strictly(void)
{
    char mode[4];
    return os_read_file("/proc/sys/vm/overcommit_memory", mode, sizeof mode) > 0 && mode[0] == '2';
}

bool os_allows_huge_pages(void)
{
    /* "always [madvise] never", with the brackets on the one in force. */
    char modes[64];
    return os_read_file("/sys/kernel/mm/transparent_hugepage/enabled", modes, sizeof modes) > 0 &&
           !string_contains(modes, "[never]");
}

static char **environment(void)
{
    if (environ || !__libc_stack_end)
        return environ;
    /* libc has not set `environ` yet, so find the array on the first stack. */
    char **first_stack = __libc_stack_end;
    return first_stack + 1 + (uintptr_t)first_stack[0] + 1;
}

const char *os_environment(const char *name)
{
    if (os_is_secure())
        return NULL;
    for (char **entry = environment(); entry && *entry; entry++) {
        const char *rest = string_after_prefix(*entry, name);
        if (rest && *rest == '=')
            return rest + 1;
    }
    return NULL;
}

unsigned long os_auxiliary(unsigned long type)
{
    int saved = errno;
    unsigned long value = getauxval(type);
    errno = saved;
    return value;
}
