#include "cli/target/live/proc.h"

#include "cli/target/target.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

char *proc_read(pid_t thread, const char *name, size_t *size)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", thread, name);
    char *contents;
    return g_file_get_contents(path, &contents, size, NULL) ? contents : NULL;
}

int proc_open(pid_t thread, const char *name)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", thread, name);
    return open(path, O_RDONLY | O_CLOEXEC);
}

char *proc_status(pid_t thread, const char *field)
{
    g_autofree char *status = proc_read(thread, "status", NULL);
    g_autofree char *label = g_strconcat("\n", field, ":\t", NULL);
    const char *value = status ? strstr(status, label) : NULL;
    if (!value)
        return NULL;
    value += strlen(label);
    return g_strndup(value, strcspn(value, "\n"));
}

uint64_t proc_status_number(pid_t thread, const char *field, unsigned base)
{
    g_autofree char *value = proc_status(thread, field);
    return value ? g_ascii_strtoull(value, NULL, base) : 0;
}

static void clear_mapping(void *mapping)
{
    g_free(((struct mapping *)mapping)->name);
}

static bool parse_heading(const char *line, struct mapping *mapping)
{
    char mode[sizeof "rwxp"];
    uint64_t inode;
    int name = 0;
    *mapping = (struct mapping){0};
    if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4c %" SCNx64 " %*s %" SCNu64 " %n", &mapping->start,
               &mapping->end, mode, &mapping->offset, &inode, &name) != 5)
        return false;
    mapping->permissions = (mode[0] == 'r' ? PERMIT_READ : 0U) | (mode[1] == 'w' ? PERMIT_WRITE : 0U) |
                           (mode[2] == 'x' ? PERMIT_EXECUTE : 0U);
    mapping->is_shared = mode[3] == 's';
    mapping->has_file = inode != 0 || line[name] == '/';
    mapping->name = g_strdup(line + name);
    return true;
}

static bool counts_some(const char *line, const char *label)
{
    return g_str_has_prefix(line, label) && g_ascii_strtoull(line + strlen(label), NULL, DECIMAL) > 0;
}

static void parse_detail(const char *line, struct mapping *mapping)
{
    if (g_str_has_prefix(line, "Rss:") || g_str_has_prefix(line, "Private_Hugetlb:") ||
        g_str_has_prefix(line, "Shared_Hugetlb:"))
        mapping->resident += g_ascii_strtoull(strchr(line, ':') + 1, NULL, DECIMAL) << 10;
    if (counts_some(line, "Anonymous:") || counts_some(line, "Swap:") ||
        counts_some(line, "Private_Hugetlb:"))
        mapping->is_touched = mapping->is_modified = true;
    else if (counts_some(line, "Rss:") || counts_some(line, "Shared_Hugetlb:"))
        mapping->is_touched = true;
    else if (g_str_has_prefix(line, "VmFlags:"))
        mapping->is_excluded = strstr(line, " dd") || strstr(line, " io") || strstr(line, " pf");
}

GArray *proc_mappings(pid_t thread, GError **error)
{
    g_autofree char *text = proc_read(thread, "smaps", NULL);
    if (!text || !*text) {
        fail(error, "cannot read /proc/%d/smaps: the process has exited, or is not ours to read", thread);
        return NULL;
    }
    GArray *mappings = g_array_new(false, false, sizeof(struct mapping));
    g_array_set_clear_func(mappings, clear_mapping);
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        struct mapping mapping;
        if (!g_ascii_isupper(*line) && parse_heading(line, &mapping))
            g_array_append_val(mappings, mapping);
        else if (mappings->len)
            parse_detail(line, &g_array_index(mappings, struct mapping, mappings->len - 1));
    }
    return mappings;
}
