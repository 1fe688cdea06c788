#include "cli/base/path.h"

#include <glib.h>
#include <string.h>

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
