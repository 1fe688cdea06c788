#include "cli/target/core_file.h"

#include "cli/target/core.h"
#include "cli/target/decoder.h"
#include "cli/target/range.h"
#include "cli/target/sparse_file.h"
#include "cli/target/unpack.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static GArray *find_data_runs(int fd, uint64_t size)
{
    off_t first_hole = lseek(fd, 0, SEEK_HOLE);
    if (first_hole < 0 || (uint64_t)first_hole >= size)
        return NULL;
    g_autoptr(GArray) runs = g_array_new(false, false, sizeof(struct range));
    for (off_t start, end = 0; (start = lseek(fd, end, SEEK_DATA)) >= 0;) {
        end = lseek(fd, start, SEEK_HOLE);
        if (end <= start)
            return NULL;
        struct range run = {(uint64_t)start, (uint64_t)end};
        g_array_append_val(runs, run);
    }
    return errno == ENXIO ? g_steal_pointer(&runs) : NULL;
}

bool core_file_map(struct core_file *file, int fd, const char *name, GError **error)
{
    g_autoptr(GError) cause = NULL;
    file->mapping = g_mapped_file_new_from_fd(fd, false, &cause);
    if (!file->mapping)
        return fail(error, "cannot map %s: %s", name, cause->message);
    file->bytes = (const uint8_t *)g_mapped_file_get_contents(file->mapping);
    file->size = g_mapped_file_get_length(file->mapping);
    file->data_runs = find_data_runs(fd, file->size);
    return true;
}

static bool map_or_unpack(struct core_file *file, int fd, const char *name, GError **error)
{
    struct stat status;
    uint8_t magic[DECODER_MAGIC_SIZE];
    ssize_t count = pread(fd, magic, sizeof magic, 0);
    if (count > 0 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0 &&
        decoder_for(magic, (size_t)count) == &decoder_plain)
        return core_file_map(file, fd, name, error);
    if (isatty(fd))
        return fail(error, "%s is a terminal; name a core file, or pipe one in", name);

    int unpacked = unpack(fd, name, core_expected_length, &file->flaw, error);
    if (unpacked < 0)
        return false;
    bool mapped = core_file_map(file, unpacked, name, error);
    close(unpacked);
    return mapped;
}

bool core_file_open(struct core_file *file, const char *path, const char *name, GError **error)
{
    if (g_str_equal(path, "-"))
        return map_or_unpack(file, STDIN_FILENO, name, error);
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (fd < 0)
        return fail_errno(error, "cannot open %s", name);
    bool opened = map_or_unpack(file, fd, name, error);
    close(fd);
    return opened;
}

bool core_file_align(struct core_file *file, uint64_t offset, GError **error)
{
    if (((uintptr_t)file->bytes + offset) % sizeof(uint64_t) == 0)
        return true;
    uint64_t shift = -offset % sizeof(uint64_t);
    int fd = scratch_file_open(error);
    if (fd < 0)
        return false;
    GMappedFile *copy = NULL;
    if (write_sparse_at(fd, file->bytes, file->size, shift) &&
        ftruncate(fd, (off_t)(file->size + shift)) == 0)
        copy = g_mapped_file_new_from_fd(fd, false, error);
    else
        fail_errno(error, "cannot make an aligned copy of the core (set TMPDIR to a folder with more room)");
    close(fd);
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
