#include "cli/trace/collector.h"

#include "cli/base/file.h"
#include "cli/trace/chunks.h"
#include "cli/trace/packer.h"

#include <dirent.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum {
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
    char *outer, *inner, *prefix;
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

static bool make_folder(struct collector *collector, GError **error)
{
    g_autofree char *base = g_canonicalize_filename(raw_files_base(), NULL);
    g_autofree char *outer = g_build_filename(base, "heapward-trace-XXXXXX", NULL);
    if (!g_mkdtemp(outer))
        return fail_errno(error, "cannot make a folder in %s (set TMPDIR to another)", base);
    collector->outer = g_steal_pointer(&outer);
    g_autofree char *secret = g_uuid_string_random();
    collector->inner = g_build_filename(collector->outer, secret, NULL);
    collector->prefix = g_build_filename(collector->inner, "raw", NULL);
    if (mkdir(collector->inner, S_IRWXU) != 0 || !(collector->folder = opendir(collector->inner)))
        return fail_errno(error, "cannot make a folder in %s (set TMPDIR to another)", base);
    chmod(collector->inner, INNER_MODE);
    chmod(collector->outer, OUTER_MODE);
    return true;
}

struct collector *collector_new(const char *output, GError **error)
{
    struct collector *collector = g_new0(struct collector, 1);
    collector->files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_raw_file);
    collector->chunk = g_malloc(TRACE_LARGEST_CHUNK);
    collector->packer = packer_new(output, error);
    if (collector->packer && make_folder(collector, error))
        return collector;
    collector_free(collector);
    return NULL;
}

const char *collector_prefix(const struct collector *collector)
{
    return collector->prefix;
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

/* Tells a process that goes on to stop recording, and counts how its record ended. */
static void close_record(struct collector *collector, int descriptor, bool is_running)
{
    const uint64_t offset = sizeof(struct trace_chunk) + offsetof(struct trace_process, cut);
    uint8_t cut = TRACE_WHOLE;
    read_at(descriptor, &cut, sizeof cut, offset);
    if (cut == TRACE_WHOLE && is_running)
        write_at(descriptor, &(uint8_t){TRACE_CUT_BY_COLLECTOR}, sizeof cut, offset);
    collector->collection.images++;
    collector->collection.cut += cut != TRACE_WHOLE;
    collector->collection.still_running += cut == TRACE_WHOLE && is_running;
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
        close_record(collector, descriptor, !has_ended);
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
    return poll_folder(collector, false);
}

bool collector_finish(struct collector *collector, struct collection *collection, GError **error)
{
    poll_folder(collector, true);
    *collection = collector->collection;
    return packer_finish(collector->packer, error);
}

void collector_free(struct collector *collector)
{
    if (!collector)
        return;
    if (collector->folder) {
        rewinddir(collector->folder);
        for (const struct dirent *entry; (entry = readdir(collector->folder));)
            unlinkat(dirfd(collector->folder), entry->d_name, 0);
        closedir(collector->folder);
    }
    if (collector->outer) {
        rmdir(collector->inner);
        rmdir(collector->outer);
    }
    packer_free(collector->packer);
    g_hash_table_unref(collector->files);
    g_free(collector->chunk);
    g_free(collector->prefix);
    g_free(collector->inner);
    g_free(collector->outer);
    g_free(collector);
}
