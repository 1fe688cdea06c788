#include "cli/trace/chunks.h"

#include "cli/base/file.h"

#include <errno.h>
#include <unistd.h>
#include <zstd.h>

enum {
    MAGIC_SIZE = sizeof TRACE_MAGIC - 1,
    LABEL_HEAD = offsetof(struct trace_label, chunk),
    LARGEST_FRAME = ZSTD_COMPRESSBOUND(TRACE_LARGEST_CHUNK),
    SEARCH_BYTES = 16 * 1024,
    PADDING = TRACE_LONGEST_EVENT + 2 * sizeof(uint64_t),
};

static bool has_magic(const struct trace_chunk *header)
{
    return memcmp(header->magic, TRACE_MAGIC, MAGIC_SIZE) == 0;
}

bool chunk_header_is_valid(const struct trace_chunk *header)
{
    return has_magic(header) && header->version == TRACE_VERSION && header->size >= sizeof *header &&
           header->size <= TRACE_LARGEST_CHUNK && header->size % TRACE_CHUNK_ALIGNMENT == 0;
}

static bool is_label(const struct trace_label *label)
{
    return label->magic == TRACE_LABEL_MAGIC && has_magic(&label->chunk) && label->frame_size != 0 &&
           label->frame_size <= LARGEST_FRAME;
}

bool chunks_start_with(const uint8_t *bytes, size_t size)
{
    struct trace_label label = {0};
    memcpy(&label, bytes, MIN(size, sizeof label));
    return is_label(&label) || memcmp(&label, TRACE_MAGIC, MAGIC_SIZE) == 0;
}

/* Where the next magic starts, at or after `offset`; the file's size if nowhere.  Zeros on the way are unused
 * room, and other bytes are counted in `*foreign`. */
static uint64_t search_magic(const struct chunk_file *file, uint64_t offset, uint64_t *foreign)
{
    uint8_t window[SEARCH_BYTES + MAGIC_SIZE - 1];
    while (offset < file->size) {
        off_t data = lseek(file->descriptor, (off_t)offset, SEEK_DATA);
        if (data < 0 && errno == ENXIO)
            break;
        offset = data < 0 ? offset : (uint64_t)data;
        size_t size = read_at(file->descriptor, window, sizeof window, offset);
        const uint8_t *found = memmem(window, size, TRACE_MAGIC, MAGIC_SIZE);
        size_t passed = found ? (size_t)(found - window) : MIN(size, SEARCH_BYTES);
        if (!is_all_zeros(window, passed))
            *foreign += passed;
        if (found)
            return offset + passed;
        offset += SEARCH_BYTES;
    }
    return file->size;
}

/* Reads the header at `offset`, and its label if it has one. */
static bool read_place(struct chunk_file *file, uint64_t offset, struct chunk_place *place)
{
    struct trace_label label = {0};
    size_t head = offset < LABEL_HEAD ? 0 : LABEL_HEAD, wanted = head + sizeof label.chunk;
    if (read_at(file->descriptor, (char *)&label + LABEL_HEAD - head, wanted, offset - head) != wanted)
        return false;
    if (has_magic(&label.chunk) && label.chunk.version > TRACE_VERSION)
        file->faults.later_version = label.chunk.version;
    *place = (struct chunk_place){label.chunk, offset, 0};
    if (is_label(&label))
        *place = (struct chunk_place){label.chunk, offset + sizeof label.chunk, label.frame_size};
    return chunk_header_is_valid(&label.chunk);
}

GArray *chunks_find(struct chunk_file *file)
{
    GArray *places = g_array_new(FALSE, FALSE, sizeof(struct chunk_place));
    bool compressed = false;
    for (uint64_t offset = 0; offset < file->size;) {
        struct chunk_place place;
        uint64_t foreign = 0, header = offset + (compressed ? LABEL_HEAD : 0);
        bool found = read_place(file, header, &place);
        if (!found) {
            header = search_magic(file, offset, &foreign);
            found = read_place(file, header, &place);
        }
        /* A zstd frame may hold its chunk's header verbatim, which must not pass for a raw chunk. */
        if (!found || (compressed && !place.frame_size)) {
            file->faults.foreign_bytes += foreign + (header < file->size);
            offset = header + 1;
            continue;
        }
        compressed = place.frame_size != 0;
        file->faults.foreign_bytes += excess_over(foreign, compressed ? LABEL_HEAD : 0);
        g_array_append_val(places, place);
        offset = place.offset + (compressed ? place.frame_size : place.header.size);
        file->faults.cut_short |= offset > file->size;
    }
    return places;
}

/* Returns how many bytes it gave, or 0 for a damaged frame. */
static size_t decompress(struct chunk_file *file, const struct chunk_place *place, uint8_t *chunk,
                         bool *is_cut)
{
    if (!file->frame) {
        file->frame = g_malloc(LARGEST_FRAME);
        file->decompressor = ZSTD_createDCtx();
    }
    ZSTD_inBuffer input = {file->frame,
                           read_at(file->descriptor, file->frame, place->frame_size, place->offset), 0};
    ZSTD_outBuffer output = {chunk, place->header.size, 0};
    *is_cut = input.size < place->frame_size;
    ZSTD_DCtx_reset(file->decompressor, ZSTD_reset_session_only);
    ZSTD_DCtx_setParameter(file->decompressor, ZSTD_d_windowLogMax, (int)floor_log2(TRACE_LARGEST_CHUNK));
    size_t left = ZSTD_decompressStream(file->decompressor, &output, &input);
    return ZSTD_isError(left) || (left != 0 && !*is_cut) ? 0 : output.pos;
}

void chunk_load(struct chunk_file *file, const struct chunk_place *place, struct chunk_bytes *bytes)
{
    const struct trace_chunk *header = &place->header;
    if (bytes->capacity < header->size) {
        g_free(bytes->buffer);
        bytes->capacity = header->size;
        bytes->buffer = g_malloc(header->size + PADDING);
    }
    bool is_cut = place->offset + header->size > file->size;
    size_t size = place->frame_size ? decompress(file, place, bytes->buffer, &is_cut)
                                    : read_at(file->descriptor, bytes->buffer, header->size, place->offset);
    memset(bytes->buffer + size, 0, PADDING);
    const struct trace_chunk *loaded = (const struct trace_chunk *)bytes->buffer;
    /* A running process may have sealed the chunk since it was found. */
    bool sound =
        size >= sizeof *header && loaded->size == header->size && loaded->image == header->image &&
        loaded->time == header->time &&
        (is_cut || (size == header->size && (!header->sealed || trace_checksum(loaded) == header->checksum)));
    file->faults.damaged += !sound && !is_cut;
    bytes->next = bytes->buffer + sizeof *header;
    bytes->end = sound ? bytes->buffer + size : bytes->next;
}

void chunk_file_close(struct chunk_file *file)
{
    if (file->descriptor >= 0)
        close(file->descriptor);
    ZSTD_freeDCtx(file->decompressor);
    g_free(file->frame);
}
