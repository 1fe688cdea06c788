#include "libmcheck/rt/os/os_shared_file.h"

#include "libmcheck/rt/os/os.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

/* What other processes may append between our look at the file's size and our write. */
#define SIZE_LIMIT_MARGIN (4 * MIB)

/* A write past RLIMIT_FSIZE would kill the program with SIGXFSZ. */
static bool is_within_size_limit(int descriptor)
{
    size_t limit = os_file_size_limit();
    return limit == SIZE_MAX ||
           (size_t)KERNEL(lseek, descriptor, 0, SEEK_END) < excess_over(limit, SIZE_LIMIT_MARGIN);
}

int os_append(const char *path, const void *bytes, size_t size)
{
    int descriptor = os_open(path, O_WRONLY | O_APPEND, 0);
    if (descriptor < 0)
        return -descriptor;
    long written = is_within_size_limit(descriptor) ? KERNEL(write, descriptor, bytes, size) : -EFBIG;
    os_close(descriptor);
    return written < 0 ? (int)-written : (size_t)written < size ? ENOSPC : 0;
}

void *os_map_shared(const char *path, size_t length)
{
    int descriptor = os_open(path, O_RDWR, 0);
    if (descriptor < 0)
        return NULL;
    long mapping = KERNEL(mmap, 0, length, PROT_NONE, MAP_SHARED, descriptor, 0);
    os_close(descriptor);
    return kernel_failed(mapping) ? NULL : (void *)mapping;
}

bool os_ring_fifo(const char *path, unsigned naps)
{
    /* Open for reading too, so that no write can raise SIGPIPE. */
    int fifo = os_open(path, O_RDWR | O_NONBLOCK, 0);
    if (fifo < 0)
        return true;
    int unread = (int)KERNEL(write, fifo, "", 1);
    for (; unread > 0 && naps > 0; naps--) {
        os_nap();
        KERNEL(ioctl, fifo, FIONREAD, &unread);
    }
    os_close(fifo);
    return unread <= 0;
}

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

void os_remove_file(const char *path)
{
    KERNEL(unlinkat, AT_FDCWD, path, 0);
}

void os_set_file_mode(const char *path, unsigned mode)
{
    KERNEL(fchmodat, AT_FDCWD, path, mode);
}
