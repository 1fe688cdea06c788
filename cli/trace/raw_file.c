#include "cli/trace/raw_file.h"

#include "cli/base/file.h"
#include "cli/trace/chunks.h"
#include "cli/trace/piece.h"

#include <fcntl.h>
#include <sys/file.h>

enum {
    PUNCHED_AT_ONCE = 4 << 20,
    CHUNKS_AT_ONCE = 64, /* so that signals and the other files get their turn */
    LARGEST_RAW_CHUNK = TRACE_LARGEST_CHUNK - PIECE_MARGIN, /* libmtrace's are far smaller */
};

/* A chunk of definitions or events that is not yet copied in full. */
struct pending_chunk {
    uint64_t offset;
    uint32_t size, stream;
    uint8_t kind;
    struct piece_cursor cursor;
};

/* A chunk may become several pieces, so the trace has sequence numbers of its own. */
struct stream {
    uint32_t sequence;
    uint64_t skipped_in_pass; /* the last pass that left one of its chunks behind */
};

struct raw_file {
    struct packer *packer;
    uint64_t scanned;
    uint64_t spent_start, spent_end; /* copied, but not yet punched out */
    GArray *pending;                 /* of struct pending_chunk, in the file's order */
    GHashTable *streams;             /* by number; 0 is the definitions */
    uint64_t pass;
    uint64_t image, last_seen;
    uint32_t process_size; /* of the first chunk, which describes the process */
    bool is_described;
    uint32_t chunks_read, chunks_written;
};

enum extent {
    SEALED_CHUNKS,
    CALLS_SO_FAR,
    ALL_BYTES, /* the process has ended */
};

/* One chunk is handled at a time. */
static union {
    struct trace_chunk chunk;
    uint8_t bytes[TRACE_LARGEST_CHUNK];
} raw, second_reading, piece;

struct raw_file *raw_file_new(struct packer *packer)
{
    struct raw_file *file = g_new0(struct raw_file, 1);
    file->packer = packer;
    file->pending = g_array_new(FALSE, FALSE, sizeof(struct pending_chunk));
    file->streams = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return file;
}

void raw_file_free(struct raw_file *file)
{
    g_array_unref(file->pending);
    g_hash_table_unref(file->streams);
    g_free(file);
}

uint64_t raw_file_scan(struct raw_file *file, int descriptor)
{
    struct trace_chunk header;
    while (read_at(descriptor, &header, sizeof header, file->scanned) == sizeof header &&
           chunk_header_is_valid(&header) && header.size <= LARGEST_RAW_CHUNK) {
        struct pending_chunk chunk = {file->scanned, header.size, header.stream, .kind = header.kind};
        if (file->scanned == 0) {
            file->process_size = header.size;
            file->image = header.image;
        } else {
            g_array_append_val(file->pending, chunk);
        }
        file->scanned += header.size;
    }
    return file->scanned;
}

/* A process locks its file before it writes the first chunk, and the lock goes with its mappings. */
bool raw_file_is_running(struct raw_file *file, int descriptor)
{
    uint64_t now = (uint64_t)g_get_monotonic_time() * 1000;
    if (flock(descriptor, LOCK_EX | LOCK_NB) == 0)
        return false;
    file->last_seen = now;
    return true;
}

static struct stream *stream_of(const struct raw_file *file, const struct pending_chunk *chunk)
{
    struct stream *stream = g_hash_table_lookup(file->streams, GUINT_TO_POINTER(chunk->stream));
    if (!stream) {
        stream = g_new0(struct stream, 1);
        g_hash_table_insert(file->streams, GUINT_TO_POINTER(chunk->stream), stream);
    }
    return stream;
}

static void punch_out(struct raw_file *file, int descriptor, const struct pending_chunk *chunk)
{
    if (chunk->offset != file->spent_end || file->spent_end - file->spent_start >= PUNCHED_AT_ONCE) {
        /* Where this is not supported, the raw file just stays whole until its process ends. */
        fallocate(descriptor, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)file->spent_start,
                  (off_t)(file->spent_end - file->spent_start));
        file->spent_start = chunk->offset;
    }
    file->spent_end = chunk->offset + chunk->size;
}

static bool is_sealed(int descriptor, const struct pending_chunk *chunk)
{
    struct trace_chunk header;
    return read_at(descriptor, &header, sizeof header, chunk->offset) == sizeof header && header.sealed;
}

static bool read_raw(int descriptor, uint64_t offset, uint32_t size)
{
    return read_at(descriptor, raw.bytes, size, offset) == size && raw.chunk.size == size;
}

static void write_next(struct raw_file *file, const struct pending_chunk *source, struct trace_chunk *chunk)
{
    chunk->sealed = 1;
    chunk->sequence = stream_of(file, source)->sequence++;
    file->chunks_written++;
    packer_write(file->packer, chunk);
}

static void copy_rest(struct raw_file *file, int descriptor, const struct pending_chunk *chunk)
{
    if (!read_raw(descriptor, chunk->offset, chunk->size))
        return;
    file->chunks_read++;
    /* A chunk that fails its writer's checksum is passed on as it is, so that readers see the damage. */
    if (raw.chunk.sealed && (chunk->cursor.offset == 0 || raw.chunk.checksum != trace_checksum(&raw.chunk))) {
        write_next(file, chunk, &raw.chunk);
    } else if (piece_cut_rest(&raw.chunk, &chunk->cursor, &piece.chunk)) {
        piece.chunk.checksum = trace_checksum(&piece.chunk);
        write_next(file, chunk, &piece.chunk);
    }
}

/* A record's first byte is written last, but one read may see it without the rest.  A second read then sees
 * the whole record, so what lies before their first difference is final. */
static void copy_new_records(struct raw_file *file, int descriptor, struct pending_chunk *chunk)
{
    size_t stable = sizeof raw.chunk + chunk->cursor.offset;
    uint8_t next_tag = 0;
    if (stable >= chunk->size || read_at(descriptor, &next_tag, 1, chunk->offset + stable) != 1 ||
        next_tag == 0 || !read_raw(descriptor, chunk->offset, chunk->size))
        return;
    size_t size = read_at(descriptor, second_reading.bytes, chunk->size, chunk->offset);
    while (stable < size && raw.bytes[stable] == second_reading.bytes[stable])
        stable++;
    if (piece_cut(&raw.chunk, stable, &chunk->cursor, &piece.chunk)) {
        piece.chunk.checksum = trace_checksum(&piece.chunk);
        write_next(file, chunk, &piece.chunk);
    }
}

static void copy_chunks(struct raw_file *file, int descriptor, enum trace_chunk_kind kind, enum extent extent)
{
    unsigned kept = 0, finished = 0;
    file->pass++;
    for (unsigned i = 0; i < file->pending->len; i++) {
        struct pending_chunk *chunk = &g_array_index(file->pending, struct pending_chunk, i);
        struct stream *stream = stream_of(file, chunk);
        /* A stream's chunks must go in order, though one may be sealed just after it was passed over. */
        bool is_due = chunk->kind == kind && stream->skipped_in_pass != file->pass &&
                      (extent != SEALED_CHUNKS || finished < CHUNKS_AT_ONCE);
        if (is_due && (extent == ALL_BYTES || is_sealed(descriptor, chunk))) {
            copy_rest(file, descriptor, chunk);
            if (extent != ALL_BYTES)
                punch_out(file, descriptor, chunk);
            finished++;
            continue;
        }
        if (is_due && extent == CALLS_SO_FAR)
            copy_new_records(file, descriptor, chunk);
        else if (chunk->kind == kind)
            stream->skipped_in_pass = file->pass;
        g_array_index(file->pending, struct pending_chunk, kept++) = *chunk;
    }
    g_array_set_size(file->pending, kept);
}

static void describe_process(struct raw_file *file, int descriptor, uint32_t chunk_count)
{
    if (!read_raw(descriptor, 0, file->process_size))
        return;
    ((struct trace_process *)(&raw.chunk + 1))->chunk_count = chunk_count;
    raw.chunk.checksum = trace_checksum(&raw.chunk);
    raw.chunk.sealed = 1;
    packer_write(file->packer, &raw.chunk);
    file->is_described = true;
}

/* The process and its stacks go before the events, in case the trace is read or cut between them. */
static void copy_in_order(struct raw_file *file, int descriptor, enum extent extent)
{
    if (!file->is_described && (file->pending->len > 0 || extent != ALL_BYTES))
        describe_process(file, descriptor, 0);
    copy_chunks(file, descriptor, TRACE_CHUNK_DEFINITIONS, MAX(extent, CALLS_SO_FAR));
    copy_chunks(file, descriptor, TRACE_CHUNK_EVENTS, extent);
}

bool raw_file_copy(struct raw_file *file, int descriptor, bool everything)
{
    bool has_full_chunks = false;
    for (unsigned i = 0; i < file->pending->len && !has_full_chunks; i++) {
        const struct pending_chunk *chunk = &g_array_index(file->pending, struct pending_chunk, i);
        has_full_chunks = chunk->kind == TRACE_CHUNK_EVENTS && is_sealed(descriptor, chunk);
    }
    if (everything || has_full_chunks)
        copy_in_order(file, descriptor, everything ? CALLS_SO_FAR : SEALED_CHUNKS);
    return has_full_chunks;
}

enum trace_cut raw_file_finish(struct raw_file *file, int descriptor, bool is_running)
{
    struct trace_process process = {0};
    read_at(descriptor, &process, sizeof process, sizeof(struct trace_chunk));
    if (process.cut == TRACE_WHOLE && is_running) {
        process.cut = TRACE_CUT_BY_COLLECTOR;
        write_at(descriptor, &process.cut, sizeof process.cut,
                 sizeof(struct trace_chunk) + offsetof(struct trace_process, cut));
    }
    raw_file_scan(file, descriptor);
    copy_in_order(file, descriptor, is_running ? CALLS_SO_FAR : ALL_BYTES);
    /* Chunks that the process wrote and we could not read stay in the count, so that a reader misses them. */
    size_t lost = excess_over(process.chunk_count, file->chunks_read + file->pending->len);
    describe_process(file, descriptor, file->chunks_written + (uint32_t)lost);
    if (file->is_described && !process.exit_time && file->last_seen)
        packer_last_seen(file->packer, file->image, file->last_seen);
    return process.cut;
}
