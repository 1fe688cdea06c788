#include "libmcheck/rt/os/os.h"
#include "libmcheck/rt/text/scan.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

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

int os_duplicate(int descriptor, int lowest)
{
    return (int)KERNEL(fcntl, descriptor, F_DUPFD_CLOEXEC, lowest);
}

size_t os_read_link(const char *link, char *path, size_t size)
{
    long length = KERNEL(readlinkat, AT_FDCWD, link, path, size);
    return length > 0 ? (size_t)length : 0;
}

size_t os_working_folder(char *path, size_t size)
{
    long bytes = KERNEL(getcwd, path, size);
    return bytes > 1 && path[0] == '/' ? (size_t)bytes - 1 : 0;
}

bool os_read_line(struct line_reader *reader, char *line, size_t size)
{
    for (size_t length = 0;;) {
        if (reader->next == reader->length) {
            long count = os_read(reader->descriptor, reader->buffer, reader->capacity);
            if (count <= 0)
                return false;
            reader->next = 0;
            reader->length = (size_t)count;
        }
        char next = reader->buffer[reader->next++];
        if (next == '\n') {
            line[length] = '\0';
            return true;
        }
        if (length + 1 < size)
            line[length++] = next;
    }
}

/* A line is "START-END PERMISSIONS OFFSET DEVICE INODE /PATH", and is read into the caller's buffer. */
size_t os_mapped_path(uintptr_t address, char *path, size_t size)
{
    char buffer[256]; /* small, since this runs inside malloc on any thread's stack */
    struct line_reader reader = {os_open("/proc/self/maps", O_RDONLY, 0), buffer, .capacity = sizeof buffer};
    if (reader.descriptor < 0)
        return 0;
    uintptr_t start = 0, end = 0;
    const char *next = path;
    while (end <= address && os_read_line(&reader, path, size)) {
        next = path;
        start = scan_number(&next, HEXADECIMAL);
        end = scan_number(&next, HEXADECIMAL);
    }
    os_close(reader.descriptor);
    if (address < start || end <= address)
        return 0;
    while (*next && *next != '/')
        next++;
    return strlen(memmove(path, next, strlen(next) + 1));
}
