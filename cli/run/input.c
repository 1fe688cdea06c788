#include "cli/run/input.h"

#include "cli/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

enum { CHUNK_SIZE = 64 << 10 };

struct copier {
    int file, pipe;
};

static int loss;

int input_loss(void)
{
    return g_atomic_int_get(&loss);
}

static void *copy_input(void *data)
{
    g_autofree struct copier *copier = data;
    g_autofree char *chunk = g_malloc(CHUNK_SIZE);
    for (;;) {
        poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, -1);
        ssize_t size = read(STDIN_FILENO, chunk, CHUNK_SIZE);
        if (size < 0 && errno == EAGAIN)
            continue;
        if (size <= 0)
            break;
        /* A full disk spoils the later runs, but must not spoil the first. */
        if (!input_loss() && !write_all(copier->file, chunk, (size_t)size))
            g_atomic_int_set(&loss, errno);
        if (!write_all(copier->pipe, chunk, (size_t)size))
            break;
    }
    close(copier->pipe);
    return NULL;
}

static bool keep_pipe(struct input *input, GError **error)
{
    int file = scratch_file_open(error), ends[2];
    if (file < 0)
        return false;
    if (pipe2(ends, O_CLOEXEC) != 0)
        return fail_errno(error, "cannot keep standard input");
    *input = (struct input){.first = ends[0], .kept = true, .file = file};
    struct copier copier = {file, ends[1]};
    g_thread_unref(g_thread_new("input", copy_input, g_memdup2(&copier, sizeof copier)));
    return true;
}

bool input_keep(struct input *input, GError **error)
{
    *input = (struct input){0};
    struct stat status;
    if (fstat(STDIN_FILENO, &status) != 0)
        return true;
    if (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode))
        return keep_pipe(input, error);
    if (S_ISREG(status.st_mode))
        *input = (struct input){.kept = true, .start = lseek(STDIN_FILENO, 0, SEEK_CUR)};
    return true;
}

int input_reopen(const struct input *input)
{
    g_autofree char *path =
        input->kept ? g_strdup_printf("/proc/self/fd/%d", input->file) : g_strdup("/dev/null");
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor >= 0)
        lseek(descriptor, input->start, SEEK_SET);
    return descriptor;
}
