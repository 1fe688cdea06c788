#include "libmcheck/rt/os/os_mapped_file.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "libmcheck/rt/os/os.h"

static bool has_identity(const struct stat *status, struct file_identity identity)
{
    return status->st_dev == identity.device && status->st_ino == identity.inode;
}

struct file_identity os_file_identity(int descriptor)
{
    struct stat status = {0};
    KERNEL(fstat, descriptor, &status);
    return (struct file_identity){status.st_dev, status.st_ino};
}

bool os_is_same_file(int descriptor, struct file_identity identity)
{
    struct stat status;
    return KERNEL(fstat, descriptor, &status) == 0 && has_identity(&status, identity);
}

bool os_set_file_length(const char *path, struct file_identity identity, size_t length)
{
    struct stat status;
    return KERNEL(newfstatat, AT_FDCWD, path, &status, 0) == 0 && has_identity(&status, identity) &&
           KERNEL(truncate, path, length) == 0;
}

size_t os_file_size_limit(void)
{
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    KERNEL(prlimit64, 0, RLIMIT_FSIZE, 0, &limit);
    return limit.rlim_cur;
}

int os_map_and_lock(int descriptor, void **page)
{
    KERNEL(flock, descriptor, LOCK_SH | LOCK_NB);
    long result = KERNEL(mmap, 0, os_page_size(), PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    *page = (void *)result;
    return kernel_failed(result) ? (int)result : 0;
}

bool os_claim_space(char *start, size_t size)
{
    long result = KERNEL(madvise, start, size, MADV_POPULATE_WRITE);
    if (result != -EINVAL)
        return result == 0;
    /* Before Linux 5.14, have the kernel write to each page: here, the signal mask. */
    for (char *page = start; page < start + size; page += os_page_size()) {
        if (KERNEL(rt_sigprocmask, SIG_BLOCK, 0, page, sizeof(uint64_t)) != 0)
            return false;
        memset(page, 0, sizeof(uint64_t));
    }
    return true;
}

int os_move_descriptor(int descriptor, int lowest)
{
    long moved = KERNEL(fcntl, descriptor, F_DUPFD_CLOEXEC, lowest);
    if (moved < 0)
        return descriptor;
    os_close(descriptor);
    return (int)moved;
}

void os_remove_file(const char *path)
{
    KERNEL(unlinkat, AT_FDCWD, path, 0);
}

void os_set_file_mode(const char *path, unsigned mode)
{
    KERNEL(fchmodat, AT_FDCWD, path, mode);
}

uint32_t os_parent_id(void)
{
    return (uint32_t)KERNEL(getppid);
}
