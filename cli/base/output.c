#include "cli/base/output.h"

#include "cli/base/file.h"
#include "cli/base/path.h"
#include "cli/base/temporary.h"
#include "cli/base/units.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { OWNER_ONLY = S_IRUSR | S_IWUSR };

/* The descriptor of ours that `path` stands for, or -1. */
static int own_descriptor(const char *path)
{
    if (g_str_equal(path, "-") || g_str_equal(path, "/dev/stdout"))
        return STDOUT_FILENO;
    if (g_str_equal(path, "/dev/stderr"))
        return STDERR_FILENO;
    const char *name = path_under(path, "/dev/fd");
    if (!name)
        name = path_under(path, "/proc/self/fd");
    guint64 number;
    return name && g_ascii_string_to_unsigned(name, DECIMAL, 0, G_MAXINT, &number, NULL) ? (int)number : -1;
}

bool output_is_stream(const char *path)
{
    struct stat status;
    return own_descriptor(path) >= 0 ||
           (stat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode));
}

static int open_stream(const char *path, enum output_readers readers)
{
    int own = own_descriptor(path);
    int descriptor = own >= 0 ? fcntl(own, F_DUPFD_CLOEXEC, 0) : open(path, O_WRONLY | O_NOCTTY | O_CLOEXEC);
    /* The shell made this file by the umask, with no idea of what would go in it. */
    struct stat status;
    if (descriptor >= 0 && readers == OUTPUT_PRIVATE && fstat(descriptor, &status) == 0 &&
        S_ISREG(status.st_mode))
        fchmod(descriptor, status.st_mode & S_IRWXU);
    return descriptor;
}

static char *new_draft_path(const char *path)
{
    g_autofree char *folder = g_path_get_dirname(path);
    return g_strdup_printf("%s/.heapward-%08x%08x", folder, g_random_int(), g_random_int());
}

static void set_draft_path(struct output *output, char *path)
{
    output->draft_path = path;
    temporary_add(path);
}

static int create_draft(struct output *output, mode_t mode)
{
    g_autofree char *folder = g_path_get_dirname(output->path);
    int descriptor = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, mode);
    if (descriptor >= 0)
        return descriptor;
    g_autofree char *draft = new_draft_path(output->path);
    descriptor = open(draft, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, mode);
    if (descriptor >= 0)
        set_draft_path(output, g_steal_pointer(&draft));
    return descriptor;
}

/* Only root can give a file away.  If even the group cannot be kept, ours does not get its rights. */
static void inherit_access(int draft, const struct stat *old)
{
    bool has_group =
        fchown(draft, old->st_uid, old->st_gid) == 0 || fchown(draft, (uid_t)-1, old->st_gid) == 0;
    fchmod(draft, old->st_mode & (has_group ? ACCESSPERMS : S_IRWXU | S_IRWXO));
}

static bool forbids_replacing(int number)
{
    return number == EACCES || number == EPERM || number == EROFS || number == EBUSY || number == EXDEV;
}

static int open_draft(struct output *output, const char *path)
{
    struct stat old;
    bool exists = stat(path, &old) == 0;
    if (exists && S_ISDIR(old.st_mode)) {
        errno = EISDIR;
        return -1;
    }
    if (!exists && (errno != ENOENT || !*path))
        return -1;
    output->path = path_behind_links(path);
    bool is_shared = output->readers == OUTPUT_SHARED;
    int draft = create_draft(output, is_shared && !exists ? DEFFILEMODE : OWNER_ONLY);
    if (draft >= 0 && is_shared && exists)
        inherit_access(draft, &old);
    if (draft < 0 && exists && forbids_replacing(errno) && access(path, W_OK) == 0)
        return scratch_file_open(NULL);
    return draft;
}

bool output_open(struct output *output, const char *path, enum output_readers readers, GError **error)
{
    *output = (struct output){
        .name = g_strdup(g_str_equal(path, "-") ? "standard output" : path),
        .readers = readers,
    };
    output->descriptor = output_is_stream(path) ? open_stream(path, readers) : open_draft(output, path);
    if (output->descriptor >= 0)
        output->file = fdopen(output->descriptor, "w");
    return output->file || fail_errno(error, "cannot write %s", *path ? output->name : "a file with no name");
}

static bool rename_draft(struct output *output)
{
    /* linkat() cannot replace a file, so the new one goes by way of another name. */
    if (!output->draft_path) {
        g_autofree char *nameless = g_strdup_printf("/proc/self/fd/%d", output->descriptor);
        g_autofree char *draft = new_draft_path(output->path);
        if (linkat(AT_FDCWD, nameless, AT_FDCWD, draft, AT_SYMLINK_FOLLOW) != 0)
            return false;
        set_draft_path(output, g_steal_pointer(&draft));
    }
    return rename(output->draft_path, output->path) == 0;
}

static bool make_private(int descriptor)
{
    struct stat status;
    errno = EPERM;
    return fstat(descriptor, &status) == 0 && status.st_uid == geteuid() &&
           fchmod(descriptor, OWNER_ONLY) == 0;
}

/* Room is claimed first, so that a full disk shows while the old contents are still whole. */
static bool overwrite_from_draft(const struct output *output)
{
    int cause = errno;
    int target = open(output->path, O_WRONLY | O_CLOEXEC);
    if (target < 0) {
        errno = cause;
        return false;
    }
    off_t size = lseek(output->descriptor, 0, SEEK_END);
    bool copied =
        (output->readers == OUTPUT_SHARED || make_private(target)) &&
        (size == 0 || fallocate(target, FALLOC_FL_KEEP_SIZE, 0, size) == 0 || errno == EOPNOTSUPP) &&
        copy_file(output->descriptor, target) && ftruncate(target, size) == 0 &&
        dup3(target, output->descriptor, O_CLOEXEC) >= 0;
    return close(target) == 0 && copied;
}

static void forget_draft(struct output *output)
{
    if (output->draft_path)
        temporary_remove(output->draft_path);
    g_clear_pointer(&output->draft_path, g_free);
    g_clear_pointer(&output->path, g_free);
}

bool output_commit(struct output *output, GError **error)
{
    if (!flush_checked(output->file) || (output->path && !rename_draft(output) &&
                                         !(forbids_replacing(errno) && overwrite_from_draft(output))))
        return fail_errno(error, "cannot write %s", output->name);
    forget_draft(output);
    return true;
}

void output_clear(struct output *output)
{
    if (output->file)
        fclose(output->file);
    else if (output->name && output->descriptor >= 0)
        close(output->descriptor);
    forget_draft(output);
    g_free(output->name);
    *output = (struct output){0};
}
