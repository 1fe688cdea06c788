#include "cli/base/temporary.h"

#include <ftw.h>
#include <glib.h>
#include <stdio.h>
#include <string.h>

enum { OPEN_FOLDERS = 4 };

static GSList *paths;

static int remove_entry(const char *path, G_GNUC_UNUSED const struct stat *status, G_GNUC_UNUSED int type,
                        G_GNUC_UNUSED struct FTW *place)
{
    remove(path);
    return 0;
}

static void remove_tree(const char *path)
{
    if (remove(path) != 0)
        nftw(path, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

void temporary_add(const char *path)
{
    paths = g_slist_prepend(paths, g_strdup(path));
}

void temporary_remove(const char *path)
{
    GSList *entry = g_slist_find_custom(paths, path, (GCompareFunc)strcmp);
    if (!entry)
        return;
    g_autofree char *noted = entry->data;
    remove_tree(noted);
    paths = g_slist_delete_link(paths, entry);
}

void temporary_remove_all(void)
{
    for (const GSList *entry = paths; entry; entry = entry->next)
        remove_tree(entry->data);
}
