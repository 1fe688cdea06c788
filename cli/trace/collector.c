#include "cli/trace/collector.h"

#include "cli/base/temporary.h"
#include "cli/base/units.h"
#include "cli/trace/raw_file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum {
    TRIAL_TIME = G_TIME_SPAN_SECOND,          /* before an earlier trace is given up */
    UPDATE_INTERVAL = G_TIME_SPAN_SECOND / 2, /* how far the trace may fall behind a quiet process */
    /* The command may change its user, so anyone may create files in the inner folder.  Its name is random,
     * and the outer one cannot be listed, so only the command knows it. */
    OUTER_MODE = S_IRWXU | S_IXGRP | S_IXOTH,
    INNER_MODE = OUTER_MODE | S_IWGRP | S_IWOTH | S_ISVTX,
};

struct collector {
    char *base, *outer, *prefix;
    gint64 publish_time, update_time;
    DIR *folder;
    GHashTable *files; /* from a name to struct raw_file */
    struct packer *packer;
    struct collection collection;
};

/* Prefers tmpfs: raw chunks last only milliseconds, and page faults cost the command less there. */
static const char *raw_files_base(void)
{
    static const char memory[] = "/dev/shm";
    struct statvfs room;
    bool is_roomy = statvfs(memory, &room) == 0 && room.f_bavail * room.f_frsize >= GIB;
    return is_roomy && !g_getenv("TMPDIR") && access(memory, W_OK) == 0 ? memory : g_get_tmp_dir();
}

/* Without room for a process's first chunk there would be nothing to show for the run. */
static bool check_room(const struct collector *collector, GError **error)
{
    int descriptor = open(collector->prefix, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    int cause = descriptor < 0 ? errno : posix_fallocate(descriptor, 0, getpagesize());
    if (descriptor >= 0)
        close(descriptor);
    unlink(collector->prefix);
    errno = cause;
    return cause == 0 || fail_errno(error, "cannot write a temporary file in %s (%s)", collector->base,
                                    cause == EFBIG ? "raise ulimit -f" : "set TMPDIR to another folder");
}

static bool make_folder(struct collector *collector, GError **error)
{
    collector->base = g_canonicalize_filename(raw_files_base(), NULL);
    g_autofree char *outer = g_build_filename(collector->base, "heapward-trace-XXXXXX", NULL);
    if (!g_mkdtemp(outer))
        return fail_errno(error, "cannot make a folder in %s (set TMPDIR to another)", collector->base);
    temporary_add(outer);
    collector->outer = g_steal_pointer(&outer);
    g_autofree char *secret = g_uuid_string_random();
    g_autofree char *inner = g_build_filename(collector->outer, secret, NULL);
    collector->prefix = g_build_filename(inner, "raw", NULL);
    if (mkdir(inner, S_IRWXU) != 0 || !(collector->folder = opendir(inner)))
        return fail_errno(error, "cannot make a folder in %s (set TMPDIR to another)", collector->base);
    if (!check_room(collector, error))
        return false;
    chmod(inner, INNER_MODE);
    chmod(collector->outer, OUTER_MODE);
    return true;
}

struct collector *collector_new(const char *output, GError **error)
{
    struct collector *collector = g_new0(struct collector, 1);
    collector->files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)raw_file_free);
    collector->packer = packer_new(output, error);
    collector->publish_time = g_get_monotonic_time() + TRIAL_TIME;
    if (collector->packer && make_folder(collector, error))
        return collector;
    collector_free(collector);
    return NULL;
}

const char *collector_prefix(const struct collector *collector)
{
    return collector->prefix;
}

const char *collector_base(const struct collector *collector)
{
    return collector->base;
}

/* A raw file is made far longer than its chunks, unless the process's limit on file size forbids that. */
static void count_failure(struct collection *collection, uint64_t length, uint64_t used)
{
    if (length < used + (used ? TRACE_LARGEST_CHUNK : 1))
        collection->past_file_size++;
    else
        collection->without_room++;
}

/* A process that cannot write its first chunk takes all permissions from its file, "raw.PID.N". */
static void record_unrecorded(struct collector *collector, const char *name, const struct stat *status)
{
    struct {
        struct trace_chunk header;
        struct trace_process process;
    } description;
    struct trace_chunk *chunk = &description.header;
    *chunk = (struct trace_chunk){.version = TRACE_VERSION,
                                  .kind = TRACE_CHUNK_PROCESS,
                                  .sealed = 1,
                                  .size = sizeof description,
                                  .image = (uint64_t)g_random_int() << 32 | g_random_int(),
                                  .time = (uint64_t)g_get_monotonic_time() * 1000};
    memcpy(chunk->magic, TRACE_MAGIC, sizeof chunk->magic);
    const char *pid = strchr(name, '.');
    description.process = (struct trace_process){.pid = pid ? (uint32_t)strtoul(pid + 1, NULL, DECIMAL) : 0,
                                                 .cut = TRACE_CUT_BY_SYSTEM};
    chunk->checksum = trace_checksum(chunk);
    packer_write(collector->packer, chunk);
    collector->collection.images++;
    count_failure(&collector->collection, (uint64_t)status->st_size, 0);
    g_hash_table_remove(collector->files, name);
    unlinkat(dirfd(collector->folder), name, 0);
}

enum poll { POLL_FULL_CHUNKS, POLL_EVERY_CALL, POLL_LAST };

static bool poll_file(struct collector *collector, const char *name, int descriptor, enum poll poll)
{
    struct raw_file *file = g_hash_table_lookup(collector->files, name);
    if (!file) {
        file = raw_file_new(collector->packer);
        g_hash_table_insert(collector->files, g_strdup(name), file);
    }
    if (raw_file_scan(file, descriptor) == 0)
        return false;
    bool is_running = raw_file_is_running(file, descriptor);
    if (is_running && poll != POLL_LAST)
        return raw_file_copy(file, descriptor, poll == POLL_EVERY_CALL);

    struct collection *collection = &collector->collection;
    enum trace_cut cut = raw_file_finish(file, descriptor, is_running);
    collection->images++;
    collection->still_running += cut == TRACE_CUT_BY_COLLECTOR;
    collection->past_max_size += cut == TRACE_CUT_BY_LIMIT;
    if (cut == TRACE_CUT_BY_SYSTEM)
        count_failure(collection, (uint64_t)lseek(descriptor, 0, SEEK_END), raw_file_scan(file, descriptor));
    g_hash_table_remove(collector->files, name);
    unlinkat(dirfd(collector->folder), name, 0);
    return true;
}

static bool poll_folder(struct collector *collector, enum poll poll)
{
    bool gathered = false;
    rewinddir(collector->folder);
    for (const struct dirent *entry; (entry = readdir(collector->folder));) {
        struct stat status;
        if (fstatat(dirfd(collector->folder), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            status.st_mode == S_IFREG) {
            record_unrecorded(collector, entry->d_name, &status);
            continue;
        }
        int descriptor =
            openat(dirfd(collector->folder), entry->d_name, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
        if (descriptor < 0)
            continue;
        if (fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) && status.st_nlink == 1)
            gathered |= poll_file(collector, entry->d_name, descriptor, poll);
        close(descriptor);
    }
    return gathered;
}

bool collector_poll(struct collector *collector)
{
    gint64 now = g_get_monotonic_time();
    if (now >= collector->publish_time)
        packer_publish(collector->packer);
    bool updates = now >= collector->update_time;
    bool gathered = poll_folder(collector, updates ? POLL_EVERY_CALL : POLL_FULL_CHUNKS);
    if (updates && !packer_is_empty(collector->packer)) {
        packer_checkpoint(collector->packer, (uint64_t)now * 1000);
        collector->update_time = now + UPDATE_INTERVAL;
    }
    return gathered;
}

bool collector_finish(struct collector *collector, struct collection *collection, GError **error)
{
    poll_folder(collector, POLL_LAST);
    *collection = collector->collection;
    enum packed packed =
        packer_finish(collector->packer, collection->past_file_size + collection->without_room > 0, error);
    collection->is_saved = packed != PACKED_NOTHING;
    return packed == PACKED_WHOLE;
}

void collector_free(struct collector *collector)
{
    if (!collector)
        return;
    if (collector->folder)
        closedir(collector->folder);
    if (collector->outer)
        temporary_remove(collector->outer);
    packer_free(collector->packer);
    g_hash_table_unref(collector->files);
    g_free(collector->prefix);
    g_free(collector->base);
    g_free(collector->outer);
    g_free(collector);
}
