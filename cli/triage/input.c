#include "cli/triage/input.h"

#include <errno.h>
#include <fts.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

struct listing {
    GPtrArray *inputs;
    GHashTable *seen; /* "device inode" */
};

static void input_free(void *data)
{
    struct input *input = data;
    g_free(input->path);
    g_free(input->failure);
    g_free(input->gap);
    g_free(input);
}

static struct input *add(struct listing *listing, const char *path, gint64 modified)
{
    struct input *input = g_new(struct input, 1);
    *input = (struct input){.path = g_strdup(path), .index = listing->inputs->len, .modified = modified};
    input->name = g_str_equal(path, "-") ? "standard input" : input->path;
    g_ptr_array_add(listing->inputs, input);
    return input;
}

static void add_file(struct listing *listing, const char *path, const struct stat *status)
{
    struct input *input = add(listing, path, CLAMP(status->st_mtime, 0, G_MAXUINT32) * G_USEC_PER_SEC);
    input->is_empty = S_ISREG(status->st_mode) && status->st_size == 0;
}

static void add_failure(struct listing *listing, const char *path, int cause)
{
    add(listing, path, 0)->failure = g_strdup_printf("cannot open %s: %s", path, g_strerror(cause));
}

static bool is_new(struct listing *listing, const struct stat *status)
{
    return g_hash_table_add(listing->seen,
                            g_strdup_printf("%ju %ju", (uintmax_t)status->st_dev, (uintmax_t)status->st_ino));
}

static int compare_names(const FTSENT **a, const FTSENT **b)
{
    return strverscmp((*a)->fts_name, (*b)->fts_name);
}

static void add_entry(struct listing *listing, FTS *walk, FTSENT *entry)
{
    const struct stat *status = entry->fts_statp;
    switch (entry->fts_info) {
    case FTS_D:
        if (!is_new(listing, status))
            fts_set(walk, entry, FTS_SKIP);
        break;
    case FTS_DEFAULT:
    case FTS_F:
        /* A pipe or a device is read only if it is named: one in a folder might never end. */
        if ((entry->fts_info == FTS_F || entry->fts_level == FTS_ROOTLEVEL) && is_new(listing, status))
            add_file(listing, entry->fts_path, status);
        break;
    case FTS_SLNONE:
        add_failure(listing, entry->fts_path, ENOENT);
        break;
    case FTS_DNR:
    case FTS_ERR:
    case FTS_NS:
        add_failure(listing, entry->fts_path, entry->fts_errno);
        break;
    default:
        break;
    }
}

static void add_tree(struct listing *listing, char *path)
{
    FTS *walk = fts_open((char *[]){path, NULL}, FTS_LOGICAL | FTS_NOCHDIR, compare_names);
    if (!walk) {
        add_failure(listing, path, errno);
        return;
    }
    for (FTSENT *entry; (entry = fts_read(walk));)
        add_entry(listing, walk, entry);
    fts_close(walk);
}

GPtrArray *inputs_list(char *const *paths)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct listing listing = {g_ptr_array_new_with_free_func(input_free), seen};
    for (; *paths; paths++) {
        if (!g_str_equal(*paths, "-"))
            add_tree(&listing, *paths);
        else if (g_hash_table_add(seen, g_strdup("-")))
            add(&listing, "-", g_get_real_time());
    }
    return listing.inputs;
}

void input_note_gap(struct input *input, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!input->gap)
        input->gap = g_strdup_vprintf(format, arguments);
    va_end(arguments);
}
