/* The heap works in a program whose own versions of mmap, madvise, open and similar calls allocate. */
#include "tests/correct/check.h"

#include <fcntl.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/syscall.h>

static __thread volatile int inside;
static void keep_record(void)
{
    if (inside)
        return;
    inside = 1;
    free(malloc(200));
    free(malloc(400000));
    inside = 0;
}

void *mmap(void *at, size_t n, int prot, int flags, int fd, off_t offset)
{
    keep_record();
    return (void *)syscall(SYS_mmap, at, n, prot, flags, fd, offset);
}

int munmap(void *at, size_t n)
{
    keep_record();
    return syscall(SYS_munmap, at, n);
}

int mprotect(void *at, size_t n, int prot)
{
    keep_record();
    return syscall(SYS_mprotect, at, n, prot);
}

int madvise(void *at, size_t n, int advice)
{
    keep_record();
    return syscall(SYS_madvise, at, n, advice);
}

ssize_t getrandom(void *to, size_t n, unsigned flags)
{
    keep_record();
    return syscall(SYS_getrandom, to, n, flags);
}

int open(const char *path, int flags, ...)
{
    va_list args;
    va_start(args, flags);
    int mode = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(args, int) : 0;
    va_end(args);
    keep_record();
    return syscall(SYS_openat, AT_FDCWD, path, flags, mode);
}

int main(void)
{
    static void *p[600];
    for (int round = 0; round < 3; round++) {
        for (int i = 0; i < 600; i++) {
            size_t n = (size_t)16 << i % 17;
            CHECK((p[i] = malloc(n)), "malloc failed");
            memset(p[i], 1, n);
        }
        for (int i = 0; i < 600; i++)
            free(p[i]);
    }
    return 0;
}
