#include "cli/target/core/unpack.h"

#include "cli/base/file.h"
#include "cli/base/progress.h"
#include "cli/base/units.h"
#include "cli/target/core/decoder.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum { BUFFER_SIZE = 1 << 20, DISK_RESERVE = 256 << 20 };
static const uint64_t OUTPUT_LIMIT = UINT64_C(1) << 40;

struct unpacker {
    const char *name;
    int input, output;
    const struct decoder *decoder;
    struct flow flow;
    enum decoded outcome; /* of the last step that did anything */
    unpack_measure *measure;
    uint64_t written, wanted;
    bool stopped_early;
    uint8_t input_buffer[BUFFER_SIZE], output_buffer[BUFFER_SIZE];
};

/* Reads at least `least` bytes, unless the input ends first. */
static bool refill(struct unpacker *unpacker, size_t least, GError **error)
{
    size_t size = 0;
    while (size < least) {
        ssize_t count = read(unpacker->input, unpacker->input_buffer + size, BUFFER_SIZE - size);
        if (count == 0)
            break;
        if (count > 0)
            size += (size_t)count;
        else if (errno != EINTR)
            return fail_errno(error, "cannot read %s", unpacker->name);
    }
    unpacker->flow.input = unpacker->input_buffer;
    unpacker->flow.input_size = size;
    return true;
}

static bool disk_has_room(int fd)
{
    struct statvfs disk;
    if (fstatvfs(fd, &disk) != 0 || disk.f_blocks == 0)
        return true;
    /* A small file system keeps a sixteenth instead. */
    errno = ENOSPC;
    return disk.f_bavail * disk.f_frsize >= MIN(DISK_RESERVE, disk.f_blocks * disk.f_frsize / 16);
}

static bool flush(struct unpacker *unpacker, GError **error)
{
    size_t size = BUFFER_SIZE - unpacker->flow.output_size;
    if (!disk_has_room(unpacker->output) ||
        !write_sparse_at(unpacker->output, unpacker->output_buffer, size, unpacker->written))
        return fail_errno(error, "cannot unpack %s to a temporary file%s", unpacker->name,
                          errno == EFBIG ? "" : " (set TMPDIR to a folder with more room)");
    unpacker->written += size;
    unpacker->flow.output = unpacker->output_buffer;
    unpacker->flow.output_size = BUFFER_SIZE;
    return true;
}

/* The file may end in a hole, which only this gives it. */
static bool set_length(struct unpacker *unpacker, GError **error)
{
    return ftruncate(unpacker->output, (off_t)unpacker->written) == 0 ||
           fail_errno(error, "cannot unpack %s", unpacker->name);
}

static bool decide_how_far(struct unpacker *unpacker, GError **error)
{
    if (unpacker->written < unpacker->wanted)
        return true;
    if (!set_length(unpacker, error))
        return false;
    void *bytes = mmap(NULL, unpacker->written, PROT_READ, MAP_SHARED, unpacker->output, 0);
    if (bytes == MAP_FAILED)
        return fail_errno(error, "cannot map what %s unpacks to", unpacker->name);
    unpacker->wanted = unpacker->measure(bytes, unpacker->written);
    munmap(bytes, unpacker->written);
    unpacker->stopped_early = unpacker->wanted <= unpacker->written;
    return unpacker->wanted <= OUTPUT_LIMIT ||
           fail(error, "%s would unpack to more than 1 TiB; unpack it to a sparse file first",
                unpacker->name);
}

static bool decode_all(struct unpacker *unpacker, void *state, GError **error)
{
    g_auto(Progress) progress = progress_start("Unpacking", 0);
    struct flow *flow = &unpacker->flow;
    while (!unpacker->stopped_early) {
        if (flow->input_size == 0 && !refill(unpacker, 1, error))
            return false;
        size_t before = flow->input_size + flow->output_size;
        enum decoded outcome = unpacker->decoder->step(state, flow);
        bool moved = flow->input_size + flow->output_size < before;
        bool failed = outcome == DECODED_BAD || outcome == DECODED_TOO_BIG;
        if (moved || failed)
            unpacker->outcome = outcome;
        if (!moved || failed)
            break;
        if (flow->output_size == 0 && !(flush(unpacker, error) && decide_how_far(unpacker, error)))
            return false;
        progress_update(&progress, unpacker->written);
    }
    return flush(unpacker, error) && set_length(unpacker, error);
}

static bool explain_outcome(const struct unpacker *unpacker, char **flaw, GError **error)
{
    const char *format = unpacker->decoder->name;
    if (unpacker->outcome == DECODED_TOO_BIG)
        return fail(error, "%s needs more than %d MiB of memory to unpack; unpack it with %s first",
                    unpacker->name, (1 << DECODER_MEMORY_LOG) >> 20, format);
    if (unpacker->stopped_early) {
        *flaw = g_strdup_printf("The stream goes on with something else; only its first %s were read.",
                                human_size(unpacker->written).text);
        return true;
    }
    if (unpacker->outcome == DECODED_WHOLE || unpacker->decoder == &decoder_plain)
        return true;
    const char *fault = unpacker->outcome == DECODED_BAD ? "damaged" : "cut short";
    if (unpacker->written == 0)
        return fail(error, "%s is %s: no %s data could be unpacked from it", unpacker->name, fault, format);
    *flaw = g_strdup_printf("The %s stream is %s; this is read from the %" G_GUINT64_FORMAT
                            " bytes that it gave.",
                            format, fault, unpacker->written);
    return true;
}

static bool fill_output(struct unpacker *unpacker, char **flaw, GError **error)
{
    if (!refill(unpacker, DECODER_MAGIC_SIZE, error))
        return false;
    unpacker->flow.output = unpacker->output_buffer;
    unpacker->flow.output_size = BUFFER_SIZE;
    unpacker->decoder = decoder_for(unpacker->flow.input, unpacker->flow.input_size);
    void *state = unpacker->decoder->create();
    if (!state)
        return fail(error, "not enough memory to unpack %s", unpacker->name);
    bool decoded = decode_all(unpacker, state, error);
    unpacker->decoder->destroy(state);
    return decoded && explain_outcome(unpacker, flaw, error);
}

int unpack(int input, const char *name, unpack_measure *measure, char **flaw, GError **error)
{
    int output = scratch_file_open(error);
    if (output < 0)
        return -1;
    struct unpacker *unpacker = g_new0(struct unpacker, 1);
    unpacker->name = name;
    unpacker->input = input;
    unpacker->output = output;
    unpacker->measure = measure;
    bool filled = fill_output(unpacker, flaw, error);
    g_free(unpacker);
    if (!filled)
        close(output);
    return filled ? output : -1;
}

/* The outcome of unpack_open, from unpack_peek until it is asked for. */
struct opening {
    char *path, *flaw;
    int descriptor;
    GError *error;
};

static _Thread_local GSList *peeked;

static bool is_plain_file(int descriptor)
{
    struct stat status;
    uint8_t magic[DECODER_MAGIC_SIZE];
    size_t count = read_at(descriptor, magic, sizeof magic, 0);
    return count > 0 && fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0 &&
           decoder_for(magic, count) == &decoder_plain;
}

static int open_afresh(const char *path, const char *name, unpack_measure *measure, char **flaw,
                       GError **error)
{
    int input = g_str_equal(path, "-") ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                       : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (input < 0) {
        fail_errno(error, "cannot open %s", name);
        return -1;
    }
    if (is_plain_file(input))
        return input;
    int output = -1;
    if (isatty(input))
        fail(error, "%s is a terminal; name a file, or pipe one in", name);
    else
        output = unpack(input, name, measure, flaw, error);
    close(input);
    return output;
}

static int compare_paths(const void *opening, const void *path)
{
    return g_strcmp0(((const struct opening *)opening)->path, path);
}

int unpack_open(const char *path, const char *name, unpack_measure *measure, char **flaw, GError **error)
{
    GSList *kept = g_slist_find_custom(peeked, path, compare_paths);
    if (!kept)
        return open_afresh(path, name, measure, flaw, error);
    g_autofree struct opening *opening = kept->data;
    peeked = g_slist_delete_link(peeked, kept);
    g_free(opening->path);
    *flaw = opening->flaw;
    if (opening->error)
        g_propagate_error(error, opening->error);
    return opening->descriptor;
}

size_t unpack_peek(const char *path, unpack_measure *measure, uint8_t *bytes, size_t size)
{
    struct opening *opening = g_new0(struct opening, 1);
    opening->path = g_strdup(path);
    opening->descriptor = unpack_open(path, g_str_equal(path, "-") ? "standard input" : path, measure,
                                      &opening->flaw, &opening->error);
    peeked = g_slist_prepend(peeked, opening);
    return read_at(opening->descriptor, bytes, size, 0);
}
