#include "libmcheck/rt/os/os_loading.h"

#include <errno.h>
#include <fcntl.h>

#include "libmcheck/rt/os/os.h"

bool os_map_file_over(void *start, size_t length, int protection, int descriptor, size_t offset)
{
    return !kernel_failed(
        KERNEL(mmap, start, length, protection, MAP_PRIVATE | MAP_FIXED, descriptor, offset));
}

size_t os_working_folder(char *path, size_t size)
{
    long bytes = KERNEL(getcwd, path, size);
    return bytes > 1 && path[0] == '/' ? (size_t)bytes - 1 : 0;
}

/* What has been read of a line of /proc/self/maps: "START-END PERMISSIONS OFFSET DEVICE INODE /PATH". */
struct maps_line {
    uintptr_t bounds[2];
    size_t bounds_read, path_length;
};

static void take_character(struct maps_line *line, char next, char *path, size_t size)
{
    if (line->bounds_read == COUNT_OF(line->bounds)) {
        if ((line->path_length > 0 || next == '/') && line->path_length < size)
            path[line->path_length++] = next;
    } else if (next == '-' || next == ' ') {
        line->bounds_read++;
    } else {
        uintptr_t *bound = &line->bounds[line->bounds_read];
        *bound = *bound * 16 + (uintptr_t)(next <= '9' ? next - '0' : next - 'a' + 10);
    }
}

size_t os_mapped_path(uintptr_t address, char *path, size_t size)
{
    int descriptor = os_open("/proc/self/maps", O_RDONLY, 0);
    if (descriptor < 0)
        return 0;
    char buffer[256]; /* small, since this runs inside malloc on any thread's stack */
    struct maps_line line = {0};
    bool reached = false;
    for (long count; !reached && (count = os_read(descriptor, buffer, sizeof buffer)) > 0;)
        for (long i = 0; i < count && !reached; i++) {
            if (buffer[i] != '\n')
                take_character(&line, buffer[i], path, size);
            else if (!(reached = address < line.bounds[1]))
                line = (struct maps_line){0};
        }
    os_close(descriptor);
    return reached && line.bounds[0] <= address ? line.path_length : 0;
}

bool address_is_readable(uintptr_t address)
{
    /* The kernel reads the new mask before it rejects the operation.  Sandboxes allow this call. */
    enum { NO_SUCH_OPERATION = -1 };
    return address != 0 && KERNEL(rt_sigprocmask, NO_SUCH_OPERATION, address, 0, sizeof(uint64_t)) != -EFAULT;
}
