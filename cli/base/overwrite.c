#include "cli/base/overwrite.h"

#include "cli/base/output.h"
#include "cli/base/path.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool find_regular_file(const char *path, int standard, struct stat *status)
{
    return path && (g_str_equal(path, "-") ? fstat(standard, status) : stat(path, status)) == 0 &&
           S_ISREG(status->st_mode);
}

static bool is_same_inode(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

bool would_overwrite(const char *output, const char *input)
{
    struct stat written, read;
    return find_regular_file(output, STDOUT_FILENO, &written) &&
           find_regular_file(input, STDIN_FILENO, &read) && is_same_inode(&written, &read);
}

static bool refuse(const char *output, const char *input, GError **error)
{
    if (g_str_equal(output, input) && !g_str_equal(output, "-"))
        return fail(error, "%s is the input; give the output another name", output);
    return fail(error, "%s is the input (%s); give the output another name",
                g_str_equal(output, "-") ? "standard output" : output,
                g_str_equal(input, "-") ? "standard input" : input);
}

bool check_no_overwrite(const char *output, const char *input, GError **error)
{
    return !would_overwrite(output, input) || refuse(output, input, error);
}

bool check_not_mapped(const char *output, pid_t process, GError **error)
{
    g_autofree char *list = g_strdup_printf("/proc/%d/maps", process), *text = NULL;
    if (!find_regular_file(output, STDOUT_FILENO, &(struct stat){0}) ||
        !g_file_get_contents(list, &text, NULL, NULL))
        return true;
    /* By name, since on overlayfs and btrfs the list has other device numbers than stat() gives. */
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        const char *name = strchr(line, '/');
        g_autofree char *path = name ? g_strdup_printf("/proc/%d/root%s", process, name) : NULL;
        if (name && would_overwrite(output, path))
            return refuse(output, name, error);
    }
    return true;
}

bool outputs_collide(const char *first, const char *second)
{
    struct stat a, b;
    if (!first || !second || (output_is_stream(first) && output_is_stream(second)))
        return false;
    if (find_regular_file(first, STDOUT_FILENO, &a) && find_regular_file(second, STDOUT_FILENO, &b))
        return is_same_inode(&a, &b);
    g_autofree char *path_a = path_behind_links(first), *path_b = path_behind_links(second);
    g_autofree char *folder_a = g_path_get_dirname(path_a), *folder_b = g_path_get_dirname(path_b);
    return g_str_equal(path_last_part(path_a), path_last_part(path_b)) && stat(folder_a, &a) == 0 &&
           stat(folder_b, &b) == 0 && is_same_inode(&a, &b);
}
