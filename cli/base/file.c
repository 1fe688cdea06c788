#include "cli/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { HOLE_SIZE = 4096, COPY_SIZE = 64 << 10 };

int scratch_file_open(GError **error)
{
    const char *folder = g_getenv("TMPDIR");
    if (!folder || !*folder)
        folder = access("/var/tmp", W_OK) == 0 ? "/var/tmp" : "/tmp";
    g_autofree char *path = g_build_filename(folder, "heapward-XXXXXX", NULL);
    int descriptor = g_mkstemp_full(path, O_RDWR | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (descriptor < 0)
        fail_errno(error, "cannot make a temporary file in %s (set TMPDIR to another folder)", folder);
    else
        unlink(path);
    return descriptor;
}

size_t read_at(int descriptor, void *bytes, size_t size, uint64_t offset)
{
    size_t done = 0;
    while (done < size) {
        ssize_t count = pread(descriptor, (char *)bytes + done, size - done, (off_t)(offset + done));
        if (count > 0)
            done += (size_t)count;
        else if (count == 0 || errno != EINTR)
            break;
    }
    return done;
}

bool write_all(int descriptor, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = write(descriptor, (const char *)bytes + done, size - done);
        if (count < 0 && errno != EINTR)
            return false;
        if (count > 0)
            done += (size_t)count;
    }
    return true;
}

bool write_at(int descriptor, const void *bytes, size_t size, uint64_t offset)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = pwrite(descriptor, (const char *)bytes + done, size - done, (off_t)(offset + done));
        if (count < 0 && errno != EINTR)
            return false;
        if (count > 0)
            done += (size_t)count;
    }
    return true;
}

bool copy_file(int from, int to)
{
    char buffer[COPY_SIZE];
    for (off_t offset = 0;;) {
        ssize_t count = pread(from, buffer, sizeof buffer, offset);
        if (count <= 0)
            return count == 0;
        if (!write_all(to, buffer, (size_t)count))
            return false;
        offset += count;
    }
}

bool flush_checked(FILE *file)
{
    if (fflush(file) != 0)
        return false;
    if (ferror(file)) {
        /* stdio keeps no errno, so ask again.  The output is spoiled already. */
        if (write(fileno(file), "\n", 1) >= 0)
            errno = EIO;
        return false;
    }
    /* NFS tells of a full disk or quota only when a descriptor is closed. */
    int copy = dup(fileno(file));
    return copy < 0 || close(copy) == 0;
}

bool is_all_zeros(const void *bytes, size_t size)
{
    const char *first = bytes;
    return size == 0 || (*first == 0 && memcmp(first, first + 1, size - 1) == 0);
}

bool write_sparse_at(int descriptor, const void *bytes, size_t size, uint64_t offset)
{
    const char *data = bytes;
    size_t run = 0;
    for (size_t at = 0, length; at < size; at += length) {
        length = MIN(size - at, HOLE_SIZE - (offset + at) % HOLE_SIZE);
        if (!is_all_zeros(data + at, length))
            continue;
        if (!write_at(descriptor, data + run, at - run, offset + run))
            return false;
        run = at + length;
    }
    return write_at(descriptor, data + run, size - run, offset + run);
}
