#include "libmcheck/rt/os/file_backlog.h"

#include "libmcheck/rt/os/kernel.h"

#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_stream_socket(int descriptor)
{
    int type = 0;
    socklen_t size = sizeof type;
    return KERNEL(getsockopt, descriptor, SOL_SOCKET, SO_TYPE, &type, &size) == 0 && type == SOCK_STREAM;
}

/* /dev/zero, /dev/full, /dev/random and /dev/urandom. */
static bool is_endless(const struct stat *file)
{
    dev_t device = file->st_rdev;
    return S_ISCHR(file->st_mode) && (device == 0x105 || (device >= 0x107 && device <= 0x109));
}

size_t os_file_backlog(int descriptor, int64_t offset)
{
    struct stat file = {0};
    int waiting = 0;
    if (KERNEL(fstat, descriptor, &file) != 0)
        return 0;
    if (S_ISREG(file.st_mode))
        return excess_over((size_t)file.st_size,
                           (size_t)(offset < 0 ? KERNEL(lseek, descriptor, 0, SEEK_CUR) : offset));
    if (S_ISFIFO(file.st_mode) || (S_ISSOCK(file.st_mode) && is_stream_socket(descriptor)))
        KERNEL(ioctl, descriptor, FIONREAD, &waiting);
    return is_endless(&file) ? SIZE_MAX : (size_t)waiting;
}
