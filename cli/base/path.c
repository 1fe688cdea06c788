#include "cli/base/path.h"

#include <glib.h>
#include <string.h>

enum { MOST_LINKS = 40 }; /* as in Linux */

const char *path_under(const char *path, const char *folder)
{
    size_t length = strlen(folder);
    return strncmp(path, folder, length) == 0 && path[length] == '/' ? path + length + 1 : NULL;
}

const char *path_for_display(const char *path)
{
    static char *current;
    if (!current)
        current = g_get_current_dir();
    const char *relative = path_under(path, current);
    return relative ? relative : path;
}

const char *path_last_part(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

char *path_behind_links(const char *path)
{
    char *current = g_strdup(path);
    for (unsigned links = 0; links < MOST_LINKS; links++) {
        g_autofree char *target = g_file_read_link(current, NULL);
        if (!target)
            break;
        g_autofree char *link = current, *folder = g_path_get_dirname(link);
        current = g_path_is_absolute(target) ? g_strdup(target) : g_build_filename(folder, target, NULL);
    }
    return current;
}
