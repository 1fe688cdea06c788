#include "cli/target/core/unpack.h"

#include "cli/base/file.h"
#include "cli/base/progress.h"
#include "cli/base/units.h"
#include "cli/target/core/decoder.h"

#include <errno.h>
#include <sys/mman.h>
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
        return fail_errno(error, "cannot unpack %s (set TMPDIR to a folder with more room)", unpacker->name);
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

static bool pump(struct unpacker *unpacker, void *state, GError **error)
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

static bool judge(const struct unpacker *unpacker, char **flaw, GError **error)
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
    bool pumped = pump(unpacker, state, error);
    unpacker->decoder->destroy(state);
    return pumped && judge(unpacker, flaw, error);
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
