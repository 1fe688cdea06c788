#include "libmtrace/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libmcheck/rt/os/clock.h"
#include "libmcheck/rt/os/os.h"
#include "libmcheck/rt/os/os_shared_file.h"
#include "libmcheck/rt/text/text.h"
#include "libmtrace/options.h"

/* The file is lengthened ahead of need, which leaves a hole and takes no space.  A collected file gets a vast
 * hole at once, because the program may later give up the right to lengthen it. */
#define GROWTH (4 * MIB)
#define COLLECTED_GROWTH (1024 * GIB)

enum { MOST_IMAGES = 1 << 20 };

struct lock trace_lock;

static struct {
    char path[PATH_MAX];
    struct file_identity identity;
    uint64_t image;
    size_t length, used;
    char *frontier; /* the page at offset `used` */
    struct trace_process *process;
} file;

static bool set_length(size_t length)
{
    if (!os_set_file_length(file.path, file.identity, length))
        return false;
    file.length = length;
    return true;
}

/* Never past RLIMIT_FSIZE, which would kill the program with SIGXFSZ. */
static bool lengthen(size_t needed)
{
    if (needed <= file.length)
        return true;
    size_t limit = os_file_size_limit();
    if (needed > limit)
        return false;
    return (trace_options.collected && set_length(min_size(needed + COLLECTED_GROWTH, limit))) ||
           set_length(min_size(needed + GROWTH, limit));
}

static struct trace_chunk *map_chunk(struct trace_chunk header)
{
    size_t page = os_page_size(), size = align_up(header.size, page);
    if (!lengthen(file.used + size))
        return NULL;
    char *start = os_remap(file.frontier, page, size + page);
    if (!start)
        return NULL;
    file.frontier = start + size;
    if (!os_claim_space(start, size)) {
        os_unmap(start, size);
        return NULL;
    }
    file.used += size;
    header.version = TRACE_VERSION;
    header.size = (uint32_t)size;
    header.image = file.image;
    *(struct trace_chunk *)start = header;
    return (struct trace_chunk *)start;
}

static void publish(struct trace_chunk *chunk)
{
    uint64_t magic;
    memcpy(&magic, TRACE_MAGIC, sizeof magic);
    /* Release: a reader that sees the magic sees the header. */
    __atomic_store_n((uint64_t *)chunk, magic, __ATOMIC_RELEASE);
}

bool trace_file_is_cut(void)
{
    return !file.process || __atomic_load_n(&file.process->cut, __ATOMIC_RELAXED) != TRACE_WHOLE;
}

static void cut(enum trace_cut reason)
{
    if (!trace_file_is_cut())
        __atomic_store_n(&file.process->cut, (uint8_t)reason, __ATOMIC_RELAXED);
}

void trace_file_cut(void)
{
    cut(TRACE_CUT_BY_SYSTEM);
}

struct trace_chunk *trace_file_take(struct trace_chunk header)
{
    if (trace_options.max_size_mb && file.used + header.size > trace_options.max_size_mb * MIB)
        cut(TRACE_CUT_BY_LIMIT);
    struct trace_chunk *chunk = trace_file_is_cut() ? NULL : map_chunk(header);
    if (!chunk) {
        cut(TRACE_CUT_BY_SYSTEM);
        return NULL;
    }
    publish(chunk);
    /* Release: the count never promises a chunk that a reader cannot see. */
    __atomic_store_n(&file.process->chunk_count, file.process->chunk_count + 1, __ATOMIC_RELEASE);
    return chunk;
}

void trace_file_retire(struct trace_chunk *chunk)
{
    size_t size = chunk->size; /* once it is sealed, a collector may empty it */
    chunk->checksum = trace_checksum(chunk);
    __atomic_store_n(&chunk->sealed, 1, __ATOMIC_RELEASE);
    os_unmap(chunk, size);
}

void trace_file_exit(void)
{
    if (!file.process)
        return;
    file.process->exit_time = clock_nanoseconds();
    if (!trace_options.collected)
        set_length(file.used);
}

static int open_new_file(void)
{
    int descriptor = -EEXIST;
    for (unsigned number = 0; descriptor == -EEXIST && number < MOST_IMAGES; number++) {
        struct text path = TEXT_IN(file.path);
        text_format(&path, "%s.%u.%u", trace_options.output, os_process_id(), number);
        descriptor = os_open(text_string(&path), O_RDWR | O_CREAT | O_EXCL, DEFFILEMODE);
    }
    return descriptor;
}

static bool describe_process(bool forked)
{
    struct trace_chunk *chunk =
        map_chunk((struct trace_chunk){.kind = TRACE_CHUNK_PROCESS, .size = 1, .time = clock_nanoseconds()});
    if (!chunk)
        return false;
    file.process = (struct trace_process *)(chunk + 1);
    char *command = (char *)(file.process + 1);
    long size = os_read_file("/proc/self/cmdline", command, (size_t)((char *)chunk + chunk->size - command));
    *file.process = (struct trace_process){
        .pid = os_process_id(),
        .parent = os_parent_id(),
        .sample_bytes = trace_options.sample_bytes,
        .depth = (uint16_t)trace_options.depth,
        .forked = forked,
        .command_size = size > 0 ? (uint32_t)size : 0,
    };
    publish(chunk);
    return true;
}

/* Not strerror, which may allocate. */
static const char *describe_error(long error)
{
    switch (-error) {
    case ENOENT:
    case ENOTDIR:
        return "no such folder";
    case EACCES:
    case EPERM:
    case EROFS:
        return "no permission";
    case ENOSPC:
    case EDQUOT:
        return "no room";
    case EMFILE:
    case ENFILE:
        return "too many open files";
    default:
        return "the system refused";
    }
}

static bool complain(long error)
{
    /* A collector removes its folder when the command ends, which a daemon may outlive. */
    if (error != -ENOENT || !trace_options.collected) {
        char buffer[256];
        struct text line = TEXT_TO_DESCRIPTOR(buffer, STDERR_FILENO);
        text_add(&line, "libmtrace: cannot create ");
        text_escaped(&line, file.path, sizeof file.path);
        text_format(&line, " (%s); this process is not traced\n", describe_error(error));
        text_flush(&line);
    }
    return false;
}

bool trace_file_create(bool forked)
{
    file.process = NULL;
    file.length = file.used = 0;
    file.image = os_random() ^ clock_nanoseconds();
    int descriptor = open_new_file();
    if (descriptor < 0)
        return complain(descriptor);
    file.identity = os_file_identity(descriptor);
    void *first_page;
    int error = os_map_and_lock(descriptor, &first_page);
    os_close(descriptor);
    if (error == 0) {
        file.frontier = first_page;
        /* Every chunk inherits these. */
        os_advise(file.frontier, os_page_size(), MADV_DONTFORK);
        os_advise(file.frontier, os_page_size(), MADV_DONTDUMP);
        if (describe_process(forked))
            return true;
        os_unmap(file.frontier, os_page_size());
    }
    /* An empty file with no permissions tells a collector of a process that its trace will lack. */
    if (trace_options.collected)
        os_set_file_mode(file.path, 0);
    else
        os_remove_file(file.path);
    return complain(error ?: -ENOSPC);
}
