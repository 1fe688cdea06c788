#include "libmcheck/rt/os/report_files.h"

#include "libmcheck/rt/os/os.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

bool os_file_is_private(int descriptor)
{
    struct stat status = {0};
    return KERNEL(fstat, descriptor, &status) == 0 && (status.st_mode & (S_IRWXG | S_IRWXO)) == 0 &&
           status.st_uid == (uid_t)KERNEL(geteuid);
}

long os_file_size(const char *path)
{
    int descriptor = os_open(path, O_RDONLY | O_NONBLOCK, 0);
    if (descriptor < 0)
        return descriptor;
    char first;
    long readable = os_read(descriptor, &first, sizeof first);
    long size = readable < 0 ? readable : KERNEL(lseek, descriptor, 0, SEEK_END);
    os_close(descriptor);
    return size;
}

int os_duplicate(int descriptor)
{
    return (int)KERNEL(fcntl, descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
}
