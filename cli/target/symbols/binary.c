#include "cli/target/symbols/binary.h"

#include "cli/base/exhaustion.h"
#include "cli/base/path.h"
#include "cli/target/symbols/moved_files.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

void binary_free(void *pointer)
{
    struct binary *file = pointer;
    g_clear_pointer(&file->mapping, g_mapped_file_unref);
    g_free(file->path);
    g_free(file);
}

struct binary *binary_open(const char *path, GError **error)
{
    /* Paths come from the core, and merely opening a device or a FIFO has effects. */
    struct stat status;
    if (stat(path, &status) != 0) {
        fail_errno(error, "cannot open %s", path);
        return NULL;
    }
    struct binary *file = g_new0(struct binary, 1);
    file->path = g_strdup(path);
    bool is_regular = S_ISREG(status.st_mode) && status.st_size > 0;
    if (is_regular)
        file->mapping = g_mapped_file_new(path, false, error);
    check_memory();
    if (file->mapping &&
        elf_image_parse(&file->image, (const uint8_t *)g_mapped_file_get_contents(file->mapping),
                        g_mapped_file_get_length(file->mapping)))
        return file;
    if (file->mapping || !is_regular)
        fail(error, "%s is not a 64-bit ELF program", path);
    binary_free(file);
    return NULL;
}

static GPtrArray *list_candidates(const struct target_source *source, const struct binary_query *query)
{
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    if (query->is_executable && source->executable)
        g_ptr_array_add(paths, g_strdup(source->executable));
    if (!query->path)
        return paths;

    moved_files_list(paths, source->sysroot, query->path);
    g_ptr_array_add(paths, g_strdup(query->path));
    if (source->core) {
        g_autofree char *folder = g_path_get_dirname(source->core);
        g_ptr_array_add(paths, g_build_filename(folder, path_last_part(query->path), NULL));
        return paths;
    }
    /* The process may be in a container, or its files may have been replaced since it started. */
    g_ptr_array_add(paths, g_strdup_printf("/proc/%d/root%s", source->pid, query->path));
    if (query->is_executable)
        g_ptr_array_add(paths, g_strdup_printf("/proc/%d/exe", source->pid));
    if (query->first)
        g_ptr_array_add(paths, g_strdup_printf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, source->pid,
                                               query->first->start, query->first->end));
    return paths;
}

struct binary *binary_find(const struct target_source *source, const struct binary_query *query,
                           char **other_build)
{
    g_autoptr(GPtrArray) paths = list_candidates(source, query);
    for (size_t i = 0; i < paths->len; i++) {
        struct binary *file = binary_open(paths->pdata[i], NULL);
        if (!file)
            continue;
        if (query->loaded ? elf_image_same_build(query->loaded, &file->image)
                          : query->fits(query->context, &file->image))
            return file;
        if (!*other_build)
            *other_build = g_strdup(file->path);
        binary_free(file);
    }
    return NULL;
}
