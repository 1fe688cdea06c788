#include "cli/base/repository.h"

#include "cli/base/path.h"

#include <glib.h>
#include <stdlib.h>
#include <string.h>

static char *without_links(const char *path)
{
    char *real = realpath(path, NULL);
    return real ? real : g_canonicalize_filename(path, NULL);
}

static char *checkout_around(const char *path)
{
    for (char *folder = g_strdup(path);;) {
        g_autofree char *marker = g_build_filename(folder, ".git", NULL);
        if (g_file_test(marker, G_FILE_TEST_EXISTS))
            return folder;
        g_autofree char *child = folder;
        if (strcmp(child, "/") == 0)
            return NULL;
        folder = g_path_get_dirname(child);
    }
}

const char *repository_path(const char *path)
{
    /* -ffile-prefix-map leaves paths that are relative already. */
    if (!g_path_is_absolute(path))
        return g_str_has_prefix(path, "../") ? NULL : g_intern_string(path);
    g_autofree char *file = without_links(path);
    g_autofree char *current = without_links(".");
    g_autofree char *around_current = checkout_around(current);
    g_autofree char *around_file = checkout_around(file);
    const char *const tops[] = {g_getenv("GITHUB_WORKSPACE"), g_getenv("CI_PROJECT_DIR"), around_current,
                                around_file, current};
    for (size_t i = 0; i < G_N_ELEMENTS(tops); i++) {
        g_autofree char *top = tops[i] && *tops[i] ? without_links(tops[i]) : NULL;
        const char *relative = top ? path_under(file, top) : NULL;
        if (relative)
            return g_intern_string(relative);
    }
    return NULL;
}
