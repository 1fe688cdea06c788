#include "cli/target/core/core_output.h"

#include "cli/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { OWNER_ONLY = 0600, STREAM_BUFFER_SIZE = 64 << 10 };

static bool open_draft(struct core_output *output, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(output->path);
    output->descriptor = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, OWNER_ONLY);
    if (output->descriptor >= 0)
        return true;
    g_autofree char *draft = g_strconcat(output->path, ".XXXXXX", NULL);
    output->descriptor = g_mkstemp_full(draft, O_RDWR | O_CLOEXEC, OWNER_ONLY);
    if (output->descriptor < 0)
        return fail_errno(error, "cannot write %s", output->path);
    output->draft_path = g_steal_pointer(&draft);
    return true;
}

bool core_output_open(struct core_output *output, const char *path, GError **error)
{
    struct stat status;
    bool is_stdout = g_str_equal(path, "-"), exists = !is_stdout && stat(path, &status) == 0;
    if (is_stdout && isatty(STDOUT_FILENO))
        return fail(error, "will not write a core to a terminal");
    if (!*path || (exists && S_ISDIR(status.st_mode)))
        return fail(error, "cannot write a core to '%s'; name a file", path);
    output->is_stream = is_stdout || (exists && !S_ISREG(status.st_mode));
    /* A link is followed, not replaced. */
    g_autofree char *real = exists && !output->is_stream ? realpath(path, NULL) : NULL;
    output->path = g_strdup(real ? real : path);
    if (!output->is_stream)
        return open_draft(output, error);
    output->descriptor = scratch_file_open(error);
    return output->descriptor >= 0;
}

static bool copy_to_stream(const struct core_output *output)
{
    FILE *stream = g_str_equal(output->path, "-") ? stdout : fopen(output->path, "we");
    if (!stream)
        return false;
    char buffer[STREAM_BUFFER_SIZE];
    ssize_t count;
    while ((count = read(output->descriptor, buffer, sizeof buffer)) > 0 &&
           fwrite(buffer, (size_t)count, 1, stream) == 1)
        ;
    return (stream == stdout ? fflush(stream) : fclose(stream)) == 0 && count == 0;
}

static bool give_name(struct core_output *output)
{
    /* linkat() cannot replace a file, so the new one goes by way of another name. */
    if (!output->draft_path) {
        g_autofree char *nameless = g_strdup_printf("/proc/self/fd/%d", output->descriptor);
        g_autofree char *draft = g_strdup_printf("%s.%08x", output->path, g_random_int());
        if (linkat(AT_FDCWD, nameless, AT_FDCWD, draft, AT_SYMLINK_FOLLOW) != 0)
            return false;
        output->draft_path = g_steal_pointer(&draft);
    }
    if (rename(output->draft_path, output->path) != 0)
        return false;
    g_clear_pointer(&output->draft_path, g_free);
    return true;
}

bool core_output_commit(struct core_output *output, GError **error)
{
    return (output->is_stream ? copy_to_stream(output) : give_name(output)) ||
           fail_errno(error, "cannot write %s", output->path);
}

void core_output_clear(struct core_output *output)
{
    if (output->path && output->descriptor >= 0)
        close(output->descriptor);
    if (output->draft_path)
        unlink(output->draft_path);
    g_clear_pointer(&output->draft_path, g_free);
    g_clear_pointer(&output->path, g_free);
}
