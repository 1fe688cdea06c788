#include "cli/run/unchecked.h"

#include "libmcheck/format/journal.h"

#include <link.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>

enum { DEEPEST_INTERPRETER = 4, LONGEST_INTERPRETER_LINE = 256 };

/* Our own ELF header, which the linker names. */
extern const ElfW(Ehdr) __ehdr_start;

static const struct {
    const char *name, *explanation;
} reasons[] = {
    [UNCHECKED_OWN_ALLOCATOR] = {"own-allocator", "it has an allocator of its own"},
    [UNCHECKED_STATIC] = {"static", "it is statically linked"},
    [UNCHECKED_SET_UID] = {"set-uid", "it is set-uid, set-gid or has file capabilities"},
    [UNCHECKED_FOREIGN] = {"other-architecture", "it is built for another architecture"},
    [UNCHECKED_OTHER_LIBC] = {"other-libc", "it is built for a C library other than glibc"},
    [UNCHECKED_NO_PRELOAD] = {"no-preload", "its environment had lost our LD_PRELOAD"},
    [UNCHECKED_NO_OPTION] = {"no-options",
                             "its MCHECK_OPTIONS was replaced, so its reports did not come here"},
    [UNCHECKED_UNKNOWN] = {"unknown", "it ended before the library started, or could not load or reach it"},
};

const char *unchecked_name(enum unchecked_reason reason)
{
    return reasons[reason].name;
}

const char *unchecked_explanation(enum unchecked_reason reason)
{
    return reasons[reason].explanation;
}

/* glibc's loader is ld-linux-ARCHITECTURE.so.N; musl's is ld-musl-ARCHITECTURE.so.1. */
static enum unchecked_reason examine_loader(const char *bytes, size_t size, const ElfW(Phdr) * segment)
{
    if (segment->p_offset > size || segment->p_filesz > size - segment->p_offset)
        return UNCHECKED_UNKNOWN;
    return g_strstr_len(bytes + segment->p_offset, (gssize)segment->p_filesz, "ld-linux")
               ? UNCHECKED_UNKNOWN
               : UNCHECKED_OTHER_LIBC;
}

static enum unchecked_reason examine_elf(const char *bytes, size_t size)
{
    ElfW(Ehdr) header;
    if (size < sizeof header || memcmp(bytes, ELFMAG, SELFMAG) != 0)
        return UNCHECKED_UNKNOWN;
    memcpy(&header, bytes, sizeof header);
    if (header.e_ident[EI_CLASS] != __ehdr_start.e_ident[EI_CLASS] ||
        header.e_machine != __ehdr_start.e_machine)
        return UNCHECKED_FOREIGN;
    ElfW(Phdr) segment;
    if (header.e_phoff > size || header.e_phnum > (size - header.e_phoff) / sizeof segment)
        return UNCHECKED_UNKNOWN;
    for (size_t i = 0; i < header.e_phnum; i++) {
        memcpy(&segment, bytes + header.e_phoff + i * sizeof segment, sizeof segment);
        if (segment.p_type == PT_INTERP)
            return examine_loader(bytes, size, &segment);
    }
    return UNCHECKED_STATIC;
}

static enum unchecked_reason examine_file(const char *path, unsigned depth)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return UNCHECKED_UNKNOWN;
    if (status.st_mode & (S_ISUID | S_ISGID) || getxattr(path, "security.capability", NULL, 0) > 0)
        return UNCHECKED_SET_UID;
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, FALSE, NULL);
    const char *bytes = file ? g_mapped_file_get_contents(file) : NULL;
    if (!bytes)
        return UNCHECKED_UNKNOWN;
    size_t size = g_mapped_file_get_length(file);
    g_autofree char *line = g_strndup(bytes, MIN(size, LONGEST_INTERPRETER_LINE));
    if (!g_str_has_prefix(line, "#!") || depth == DEEPEST_INTERPRETER)
        return examine_elf(bytes, size);
    char *interpreter = g_strchug(line + strlen("#!"));
    interpreter[strcspn(interpreter, " \t\n")] = '\0';
    return examine_file(interpreter, depth + 1);
}

static const char *locate(const struct program *program)
{
    g_autofree char *path = NULL;
    if (program->flags & JOURNAL_SEARCHED && !strchr(program->path, '/'))
        path = g_find_program_in_path(program->path);
    else if (g_path_is_absolute(program->folder))
        path = g_canonicalize_filename(program->path, program->folder);
    return path ? g_intern_string(path) : program->path;
}

static enum unchecked_reason find_reason(const char *path, unsigned flags)
{
    if (flags & JOURNAL_OWN_ALLOCATOR)
        return UNCHECKED_OWN_ALLOCATOR;
    enum unchecked_reason reason = examine_file(path, 0);
    if (reason != UNCHECKED_UNKNOWN)
        return reason;
    if (flags & JOURNAL_NO_PRELOAD)
        return UNCHECKED_NO_PRELOAD;
    return flags & JOURNAL_NO_OPTION ? UNCHECKED_NO_OPTION : UNCHECKED_UNKNOWN;
}

static int compare_unchecked(const void *left, const void *right)
{
    const struct unchecked *a = left, *b = right;
    int order = strcmp(a->program, b->program);
    return order ? order : (int)a->reason - (int)b->reason;
}

GArray *unchecked_list(const struct census *census)
{
    g_autoptr(GArray) programs = census_unchecked(census);
    g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(struct unchecked));
    for (unsigned i = 0; i < programs->len; i++) {
        const struct program *program = &g_array_index(programs, struct program, i);
        const char *path = locate(program);
        struct unchecked entry = {path, program->command, find_reason(path, program->flags), 1};
        g_array_append_val(all, entry);
    }
    g_array_sort(all, compare_unchecked);

    GArray *merged = g_array_new(FALSE, FALSE, sizeof(struct unchecked));
    for (unsigned i = 0; i < all->len; i++) {
        struct unchecked *entry = &g_array_index(all, struct unchecked, i);
        if (i > 0 && compare_unchecked(entry - 1, entry) == 0)
            g_array_index(merged, struct unchecked, merged->len - 1).count++;
        else
            g_array_append_val(merged, *entry);
    }
    return merged;
}
