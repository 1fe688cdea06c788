#include "cli/trace/packer.h"

#include "cli/base/exhaustion.h"
#include "cli/base/file.h"
#include "cli/base/output.h"
#include "cli/trace/chunks.h"

#include <errno.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <zstd.h>

enum { COMPRESSION_LEVEL = 1, LARGEST_FRAME = ZSTD_COMPRESSBOUND(TRACE_LARGEST_CHUNK) };

struct packer {
    struct output output;
    int failure; /* an errno value */
    bool replaces_a_file, is_published;
    GError *refusal; /* why it could not be published */
    uint32_t chunks;
    unsigned checkpoints_due;
    ZSTD_CCtx *compressor;
    struct trace_label *label; /* with room for a frame after it */
};

struct packer *packer_new(const char *path, GError **error)
{
    struct packer *packer = g_new0(struct packer, 1);
    if (!output_open(&packer->output, path, OUTPUT_SHARED, error)) {
        packer_free(packer);
        return NULL;
    }
    if (!output_is_stream(path))
        flock(packer->output.descriptor, LOCK_EX | LOCK_NB);
    struct stat old;
    packer->is_published = output_is_stream(path);
    packer->replaces_a_file = !packer->is_published && stat(path, &old) == 0 && old.st_size > 0;
    packer->label = g_malloc(sizeof(struct trace_label) + LARGEST_FRAME);
    packer->compressor = ZSTD_createCCtx();
    if (!packer->compressor)
        out_of_memory();
    ZSTD_CCtx_setParameter(packer->compressor, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
    return packer;
}

void packer_free(struct packer *packer)
{
    if (!packer)
        return;
    output_clear(&packer->output);
    g_clear_error(&packer->refusal);
    ZSTD_freeCCtx(packer->compressor);
    g_free(packer->label);
    g_free(packer);
}

bool packer_is_empty(const struct packer *packer)
{
    return packer->chunks == 0;
}

void packer_publish(struct packer *packer)
{
    if (packer->chunks > 0 && !packer->is_published && !packer->refusal && !packer->failure)
        packer->is_published = output_commit(&packer->output, &packer->refusal);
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
    if (!write_all(packer->output.descriptor, label, sizeof *label + size))
        packer->failure = errno;
}

static void write_mark(struct packer *packer, struct trace_chunk mark)
{
    mark.version = TRACE_VERSION;
    mark.sealed = 1;
    mark.size = sizeof mark;
    memcpy(mark.magic, TRACE_MAGIC, sizeof mark.magic);
    write_chunk(packer, &mark);
}

static void trim_zeros(struct trace_chunk *chunk)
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
    if (packer->chunks == 0)
        write_mark(packer, (struct trace_chunk){.kind = TRACE_CHUNK_BEGIN});
    trim_zeros(chunk);
    write_chunk(packer, chunk);
    /* The chunk may have calls from after the time of the next checkpoint. */
    packer->checkpoints_due = 2;
    if (!packer->replaces_a_file)
        packer_publish(packer);
}

void packer_last_seen(struct packer *packer, uint64_t image, uint64_t time)
{
    write_mark(packer, (struct trace_chunk){.kind = TRACE_CHUNK_LAST_SEEN, .image = image, .time = time});
}

void packer_checkpoint(struct packer *packer, uint64_t time)
{
    if (packer->checkpoints_due > 0) {
        packer->checkpoints_due--;
        write_mark(packer, (struct trace_chunk){.kind = TRACE_CHUNK_CHECKPOINT, .time = time});
    }
}

enum packed packer_finish(struct packer *packer, bool lacked_room, GError **error)
{
    const char *name = packer->output.name;
    if (packer->chunks == 0)
        return PACKED_WHOLE;
    write_mark(packer, (struct trace_chunk){.kind = TRACE_CHUNK_END, .sequence = packer->chunks});
    if (!packer->failure && !flush_checked(packer->output.file))
        packer->failure = errno;
    if (!lacked_room)
        packer_publish(packer);
    errno = packer->failure;
    if (packer->refusal)
        g_propagate_error(error, g_steal_pointer(&packer->refusal));
    else if (packer->is_published)
        return !packer->failure || fail_errno(error, "%s is cut short", name) ? PACKED_WHOLE : PACKED_CUT;
    else if (packer->failure)
        fail_errno(error, "cannot write %s", name);
    else
        fail(error, "%s is left as it was, since the new trace is not whole", name);
    return PACKED_NOTHING;
}
