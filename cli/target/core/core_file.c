#include "cli/target/core/core_file.h"

#include "cli/base/file.h"
#include "cli/base/range.h"
#include "cli/target/core/program_headers.h"
#include "cli/target/core/unpack.h"

#include <errno.h>
#include <unistd.h>

static GArray *find_data_runs(int descriptor, uint64_t size)
{
    off_t first_hole = lseek(descriptor, 0, SEEK_HOLE);
    if (first_hole < 0 || (uint64_t)first_hole >= size)
        return NULL;
    g_autoptr(GArray) runs = g_array_new(false, false, sizeof(struct range));
    for (off_t start, end = 0; (start = lseek(descriptor, end, SEEK_DATA)) >= 0;) {
        end = lseek(descriptor, start, SEEK_HOLE);
        if (end <= start)
            return NULL;
        struct range run = {(uint64_t)start, (uint64_t)end};
        g_array_append_val(runs, run);
    }
    return errno == ENXIO ? g_steal_pointer(&runs) : NULL;
}

bool core_file_map(struct core_file *file, int descriptor, const char *name, GError **error)
{
    g_autoptr(GError) cause = NULL;
    file->mapping = g_mapped_file_new_from_fd(descriptor, false, &cause);
    if (!file->mapping)
        return fail(error, "cannot map %s: %s", name, cause->message);
    file->bytes = (const uint8_t *)g_mapped_file_get_contents(file->mapping);
    file->size = g_mapped_file_get_length(file->mapping);
    file->data_runs = find_data_runs(descriptor, file->size);
    return true;
}

bool core_file_open(struct core_file *file, const char *path, const char *name, GError **error)
{
    int descriptor = unpack_open(path, name, core_expected_length, &file->flaw, error);
    if (descriptor < 0)
        return false;
    bool mapped = core_file_map(file, descriptor, name, error);
    close(descriptor);
    return mapped;
}

bool core_file_align(struct core_file *file, uint64_t offset, GError **error)
{
    if (((uintptr_t)file->bytes + offset) % sizeof(uint64_t) == 0)
        return true;
    uint64_t shift = -offset % sizeof(uint64_t);
    int descriptor = scratch_file_open(error);
    if (descriptor < 0)
        return false;
    GMappedFile *copy = NULL;
    if (write_sparse_at(descriptor, file->bytes, file->size, shift) &&
        ftruncate(descriptor, (off_t)(file->size + shift)) == 0)
        copy = g_mapped_file_new_from_fd(descriptor, false, error);
    else
        fail_errno(error, "cannot make an aligned copy of the core (set TMPDIR to a folder with more room)");
    close(descriptor);
    if (!copy)
        return false;
    g_clear_pointer(&file->mapping, g_mapped_file_unref);
    file->mapping = copy;
    file->bytes = (const uint8_t *)g_mapped_file_get_contents(copy) + shift;
    return true;
}

void core_file_clear(struct core_file *file)
{
    g_clear_pointer(&file->mapping, g_mapped_file_unref);
    g_clear_pointer(&file->data_runs, g_array_unref);
    g_clear_pointer(&file->flaw, g_free);
}
