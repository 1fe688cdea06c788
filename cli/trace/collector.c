#include "cli/trace/collector.h"

#include "cli/base/file.h"
#include "cli/base/temporary.h"
#include "cli/base/units.h"
#include "cli/trace/chunks.h"
#include "cli/trace/packer.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum {
    TRIAL_TIME = G_TIME_SPAN_SECOND, /* before an earlier trace is given up */
    PUNCHED_AT_ONCE = 4 << 20,
    CHUNKS_PER_POLL = 64, /* of one file, so that signals and the other files get their turn */
    /* The command may become another user, who must still be able to create files, but not to find ours. */
    OUTER_MODE = S_IRWXU | S_IXGRP | S_IXOTH,
    INNER_MODE = OUTER_MODE | S_IWGRP | S_IWOTH | S_ISVTX,
};

struct open_chunk {
    uint64_t offset;
    uint32_t size;
    uint8_t kind;
    uint64_t checksum; /* of the copy written last */
};

struct raw_file {
    uint64_t scanned;
    uint64_t spent_start, spent_end; /* gathered, but not yet punched out */
    GArray *chunks;                  /* of struct open_chunk, in the file's order */
};

struct collector {
    char *base, *outer, *prefix;
    gint64 publish_time;
    DIR *folder;
    GHashTable *files; /* from a name to struct raw_file */
    struct packer *packer;
    struct collection collection;
    struct trace_chunk *chunk;
};

static void free_raw_file(void *data)
{
    struct raw_file *file = data;
    g_array_unref(file->chunks);
    g_free(file);
}

/* Raw chunks live for milliseconds, and the command fills pages of memory faster than those of a disk. */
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
    collector->files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_raw_file);
    collector->chunk = g_malloc(TRACE_LARGEST_CHUNK);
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

/* Notes the chunks that have appeared. */
static void scan(struct raw_file *file, int descriptor)
{
    struct trace_chunk header;
    while (read_at(descriptor, &header, sizeof header, file->scanned) == sizeof header &&
           chunk_header_is_valid(&header)) {
        struct open_chunk chunk = {file->scanned, header.size, header.kind, 0};
        g_array_append_val(file->chunks, chunk);
        file->scanned += header.size;
    }
}

static void punch_out(struct raw_file *file, int descriptor, const struct open_chunk *chunk)
{
    if (chunk->offset != file->spent_end || file->spent_end - file->spent_start >= PUNCHED_AT_ONCE) {
        /* Where this is not supported, the raw file just stays whole until its process ends. */
        fallocate(descriptor, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)file->spent_start,
                  (off_t)(file->spent_end - file->spent_start));
        file->spent_start = chunk->offset;
    }
    file->spent_end = chunk->offset + chunk->size;
}

static bool is_sealed(int descriptor, const struct open_chunk *chunk)
{
    struct trace_chunk header;
    return read_at(descriptor, &header, sizeof header, chunk->offset) == sizeof header && header.sealed;
}

static bool has_sealed_events(const struct raw_file *file, int descriptor)
{
    for (unsigned i = 0; i < file->chunks->len; i++) {
        const struct open_chunk *chunk = &g_array_index(file->chunks, struct open_chunk, i);
        if (chunk->kind == TRACE_CHUNK_EVENTS && is_sealed(descriptor, chunk))
            return true;
    }
    return false;
}

/* Writes a chunk, unless the trace has it as it stands. */
static void copy_chunk(struct collector *collector, int descriptor, struct open_chunk *chunk)
{
    struct trace_chunk *copy = collector->chunk;
    if (read_at(descriptor, copy, chunk->size, chunk->offset) != chunk->size || copy->size != chunk->size)
        return;
    uint64_t checksum = trace_checksum(copy);
    if (checksum == chunk->checksum && checksum != 0)
        return;
    chunk->checksum = checksum;
    /* The writer's checksum stays, so that damage before this point shows too. */
    if (!copy->sealed)
        copy->checksum = checksum;
    copy->sealed = 1;
    packer_write(collector->packer, copy);
}

/* Writes the chunks of events, or else the others: the sealed ones, and the rest too if `all`. */
static void gather(struct collector *collector, struct raw_file *file, int descriptor, bool events, bool all)
{
    unsigned kept = 0, sealed = 0;
    for (unsigned i = 0; i < file->chunks->len; i++) {
        struct open_chunk *chunk = &g_array_index(file->chunks, struct open_chunk, i);
        bool wanted = (chunk->kind == TRACE_CHUNK_EVENTS) == events && (all || sealed < CHUNKS_PER_POLL);
        bool done = wanted && is_sealed(descriptor, chunk);
        if (done || (wanted && all))
            copy_chunk(collector, descriptor, chunk);
        if (done && !all)
            punch_out(file, descriptor, chunk);
        if (!done)
            g_array_index(file->chunks, struct open_chunk, kept++) = *chunk;
        sealed += done;
    }
    g_array_set_size(file->chunks, kept);
}

/* A raw file is made far longer than its chunks, unless the process's limit on file size forbids that. */
static void count_failure(struct collection *collection, uint64_t length, uint64_t used)
{
    if (length < used + (used ? TRACE_LARGEST_CHUNK : 1))
        collection->past_file_size++;
    else
        collection->without_room++;
}

/* Tells a process that goes on to stop recording, and counts how its record ended. */
static void close_record(struct collector *collector, const struct raw_file *file, int descriptor,
                         bool is_running)
{
    const uint64_t offset = sizeof(struct trace_chunk) + offsetof(struct trace_process, cut);
    uint8_t cut = TRACE_WHOLE;
    read_at(descriptor, &cut, sizeof cut, offset);
    if (cut == TRACE_WHOLE && is_running)
        write_at(descriptor, &(uint8_t){TRACE_CUT_BY_COLLECTOR}, sizeof cut, offset);
    collector->collection.images++;
    collector->collection.still_running += cut == TRACE_WHOLE && is_running;
    collector->collection.past_max_size += cut == TRACE_CUT_BY_LIMIT;
    if (cut == TRACE_CUT_BY_SYSTEM)
        count_failure(&collector->collection, (uint64_t)lseek(descriptor, 0, SEEK_END), file->scanned);
}

/* A process that cannot write its first chunk takes all permissions from its file, "raw.PID.N". */
static void record_unrecorded(struct collector *collector, const char *name, const struct stat *status)
{
    struct trace_chunk *chunk = collector->chunk;
    *chunk = (struct trace_chunk){.version = TRACE_VERSION,
                                  .kind = TRACE_CHUNK_PROCESS,
                                  .sealed = 1,
                                  .size = sizeof *chunk + sizeof(struct trace_process),
                                  .image = (uint64_t)g_random_int() << 32 | g_random_int(),
                                  .time = (uint64_t)g_get_monotonic_time() * 1000};
    memcpy(chunk->magic, TRACE_MAGIC, sizeof chunk->magic);
    const char *pid = strchr(name, '.');
    *(struct trace_process *)(chunk + 1) = (struct trace_process){
        .pid = pid ? (uint32_t)strtoul(pid + 1, NULL, DECIMAL) : 0, .cut = TRACE_CUT_BY_SYSTEM};
    chunk->checksum = trace_checksum(chunk);
    packer_write(collector->packer, chunk);
    collector->collection.images++;
    count_failure(&collector->collection, (uint64_t)status->st_size, 0);
    g_hash_table_remove(collector->files, name);
    unlinkat(dirfd(collector->folder), name, 0);
}

static bool poll_file(struct collector *collector, const char *name, int descriptor, bool is_last)
{
    struct raw_file *file = g_hash_table_lookup(collector->files, name);
    if (!file) {
        file = g_new0(struct raw_file, 1);
        file->chunks = g_array_new(FALSE, FALSE, sizeof(struct open_chunk));
        g_hash_table_insert(collector->files, g_strdup(name), file);
    }
    /* A process locks its file before it writes the first chunk, and the lock goes with its mappings. */
    scan(file, descriptor);
    bool has_begun = file->scanned > 0, has_ended = has_begun && flock(descriptor, LOCK_EX | LOCK_NB) == 0;
    if (!has_ended && !is_last) {
        if (!has_sealed_events(file, descriptor))
            return false;
        /* The stacks go first, even from a chunk that is still open, in case the trace is cut short. */
        gather(collector, file, descriptor, false, true);
        gather(collector, file, descriptor, true, false);
        return true;
    }
    if (has_begun)
        close_record(collector, file, descriptor, !has_ended);
    scan(file, descriptor);
    gather(collector, file, descriptor, false, true);
    gather(collector, file, descriptor, true, true);
    g_hash_table_remove(collector->files, name);
    unlinkat(dirfd(collector->folder), name, 0);
    return true;
}

static bool poll_folder(struct collector *collector, bool is_last)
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
            gathered |= poll_file(collector, entry->d_name, descriptor, is_last);
        close(descriptor);
    }
    return gathered;
}

bool collector_poll(struct collector *collector)
{
    if (g_get_monotonic_time() >= collector->publish_time)
        packer_publish(collector->packer);
    return poll_folder(collector, false);
}

bool collector_finish(struct collector *collector, struct collection *collection, GError **error)
{
    poll_folder(collector, true);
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
    g_free(collector->chunk);
    g_free(collector->prefix);
    g_free(collector->base);
    g_free(collector->outer);
    g_free(collector);
}
