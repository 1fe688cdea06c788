#include "libmcheck/rt/os/os.h"

#include <errno.h>
#include <fcntl.h>

int os_open(const char *path, int flags, unsigned mode)
{
    long result;
    do
        result = KERNEL(openat, AT_FDCWD, path, flags | O_CLOEXEC | O_NOCTTY, mode);
    while (result == -EINTR);
    return (int)result;
}

void os_close(int descriptor)
{
    KERNEL(close, descriptor);
}

long os_read(int descriptor, void *buffer, size_t size)
{
    long result;
    do
        result = KERNEL(read, descriptor, buffer, size);
    while (result == -EINTR);
    return result;
}

bool os_write_all(int descriptor, const void *bytes, size_t size)
{
    size_t written = 0;
    while (written < size) {
        long result = KERNEL(write, descriptor, (const char *)bytes + written, size - written);
        if (result == -EINTR)
            continue;
        if (result <= 0)
            return false;
        written += (size_t)result;
    }
    return true;
}

long os_read_file(const char *path, char *buffer, size_t size)
{
    int descriptor = os_open(path, O_RDONLY, 0);
    if (descriptor < 0)
        return descriptor;
    size_t length = 0;
    long result = 0;
    while (length + 1 < size && (result = os_read(descriptor, buffer + length, size - 1 - length)) > 0)
        length += (size_t)result;
    os_close(descriptor);
    buffer[length] = '\0';
    return result < 0 ? result : (long)length;
}
