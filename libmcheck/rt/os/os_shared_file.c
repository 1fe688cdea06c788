#include "libmcheck/rt/os/os_shared_file.h"

#include "libmcheck/rt/os/os.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

/* What other processes may append between our look at the file's size and our write. */
#define SIZE_LIMIT_MARGIN (4 * MIB)

/* A write past RLIMIT_FSIZE would kill the program with SIGXFSZ. */
static bool is_within_size_limit(int descriptor)
{
    struct rlimit limit;
    if (kernel_failed(KERNEL(prlimit64, 0, RLIMIT_FSIZE, 0, &limit)) || limit.rlim_cur == RLIM_INFINITY)
        return true;
    return (size_t)KERNEL(lseek, descriptor, 0, SEEK_END) < excess_over(limit.rlim_cur, SIZE_LIMIT_MARGIN);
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

size_t os_read_link(const char *link, char *path, size_t size)
{
    long length = KERNEL(readlinkat, AT_FDCWD, link, path, size);
    return length > 0 ? (size_t)length : 0;
}
