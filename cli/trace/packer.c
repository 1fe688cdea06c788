#include "cli/trace/packer.h"

#include "cli/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

enum { COMPRESSION_LEVEL = 1, LARGEST_FRAME = ZSTD_COMPRESSBOUND(TRACE_LARGEST_CHUNK) };

struct packer {
    char *path;
    int descriptor;
    int failure; /* an errno value */
    bool created;
    uint32_t chunks;
    ZSTD_CCtx *compressor;
    struct trace_label *label; /* with room for a frame after it */
};

struct packer *packer_new(const char *path, GError **error)
{
    int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, DEFFILEMODE);
    bool created = descriptor >= 0;
    if (!created && errno == EEXIST)
        descriptor = open(path, O_WRONLY | O_CREAT | O_NOCTTY | O_CLOEXEC, DEFFILEMODE);
    if (descriptor < 0) {
        fail_errno(error, "cannot write %s", path);
        return NULL;
    }
    struct packer *packer = g_new(struct packer, 1);
    *packer = (struct packer){
        .path = g_strdup(path),
        .descriptor = descriptor,
        .created = created,
        .compressor = ZSTD_createCCtx(),
        .label = g_malloc(sizeof(struct trace_label) + LARGEST_FRAME),
    };
    ZSTD_CCtx_setParameter(packer->compressor, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
    return packer;
}

void packer_free(struct packer *packer)
{
    if (!packer)
        return;
    if (packer->descriptor >= 0)
        close(packer->descriptor);
    if (packer->created && packer->chunks == 0)
        unlink(packer->path);
    ZSTD_freeCCtx(packer->compressor);
    g_free(packer->label);
    g_free(packer->path);
    g_free(packer);
}

static void write_chunk(struct packer *packer, const struct trace_chunk *chunk)
{
    packer->chunks++;
    if (packer->failure)
        return;
    struct trace_label *label = packer->label;
    size_t size = ZSTD_compress2(packer->compressor, label + 1, LARGEST_FRAME, chunk, chunk->size);
    if (ZSTD_isError(size)) {
        packer->failure = ENOMEM;
        return;
    }
    *label = (struct trace_label){.magic = TRACE_LABEL_MAGIC,
                                  .size = sizeof *label - offsetof(struct trace_label, frame_size),
                                  .frame_size = (uint32_t)size,
                                  .chunk = *chunk};
    if (!write_all(packer->descriptor, label, sizeof *label + size))
        packer->failure = errno;
}

static void write_mark(struct packer *packer, enum trace_chunk_kind kind)
{
    struct trace_chunk mark = {.version = TRACE_VERSION,
                               .kind = (uint8_t)kind,
                               .sealed = 1,
                               .size = sizeof mark,
                               .sequence = packer->chunks};
    memcpy(mark.magic, TRACE_MAGIC, sizeof mark.magic);
    write_chunk(packer, &mark);
}

static void trim(struct trace_chunk *chunk)
{
    /* The last record may itself end in zeros. */
    const uint32_t margin =
        chunk->kind == TRACE_CHUNK_PROCESS ? sizeof(struct trace_process) : TRACE_LONGEST_EVENT;
    const uint8_t *bytes = (const uint8_t *)chunk;
    uint32_t used = chunk->size;
    while (used > sizeof *chunk && bytes[used - 1] == 0)
        used--;
    chunk->size = (uint32_t)MIN(chunk->size, align_up(used + margin, TRACE_CHUNK_ALIGNMENT));
}

void packer_write(struct packer *packer, struct trace_chunk *chunk)
{
    if (packer->chunks == 0) {
        if (ftruncate(packer->descriptor, 0) != 0 && errno != EINVAL) /* which is what a pipe gives */
            packer->failure = errno;
        write_mark(packer, TRACE_CHUNK_BEGIN);
    }
    trim(chunk);
    write_chunk(packer, chunk);
}

bool packer_finish(struct packer *packer, GError **error)
{
    if (packer->chunks > 0)
        write_mark(packer, TRACE_CHUNK_END);
    if (close(packer->descriptor) != 0 && !packer->failure)
        packer->failure = errno;
    packer->descriptor = -1;
    errno = packer->failure;
    return !packer->failure || fail_errno(error, "%s is cut short", packer->path);
}
