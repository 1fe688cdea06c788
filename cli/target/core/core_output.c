#include "cli/target/core/core_output.h"

#include "cli/base/file.h"

#include <unistd.h>

bool core_output_open(struct core_output *output, const char *path, GError **error)
{
    if (g_str_equal(path, "-") && isatty(STDOUT_FILENO))
        return fail(error, "will not write a core to a terminal");
    if (!*path || g_file_test(path, G_FILE_TEST_IS_DIR))
        return fail(error, "cannot write a core to '%s'; name a file", path);
    if (output_is_stream(path)) {
        output->stream_path = g_strdup(path);
        output->descriptor = scratch_file_open(error);
        return output->descriptor >= 0;
    }
    bool opened = output_open(&output->file, path, OUTPUT_PRIVATE, error);
    output->descriptor = output->file.descriptor;
    return opened;
}

bool core_output_commit(struct core_output *output, GError **error)
{
    struct output *file = &output->file;
    if (output->stream_path) {
        if (!output_open(file, output->stream_path, OUTPUT_PRIVATE, error))
            return false;
        if (!copy_file(output->descriptor, file->descriptor))
            return fail_errno(error, "cannot write %s", file->name);
    }
    bool committed = output_commit(file, error);
    output_clear(file); /* a pipe's reader waits for the end */
    return committed;
}

void core_output_clear(struct core_output *output)
{
    if (output->stream_path && output->descriptor >= 0)
        close(output->descriptor);
    g_clear_pointer(&output->stream_path, g_free);
    output_clear(&output->file);
}
