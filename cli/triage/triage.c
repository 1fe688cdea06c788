#include "cli/triage/triage.h"

#include "cli/base/progress.h"
#include "cli/target/core/program_headers.h"
#include "cli/target/core/unpack.h"
#include "cli/triage/from_core.h"
#include "cli/triage/from_json.h"
#include "cli/triage/from_log.h"

#include <elf.h>
#include <string.h>
#include <unistd.h>

static const uint64_t LONGEST_UNPACKED_LOG = UINT64_C(16) << 30;

struct work {
    const struct triage_settings *settings;
    GPtrArray *inputs;
    struct tally *tally;
    int taken, done; /* atomic counts of inputs */
};

static bool is_elf(const uint8_t *bytes, uint64_t size)
{
    return size >= SELFMAG && memcmp(bytes, ELFMAG, SELFMAG) == 0;
}

/* A log does not say how long it is.  Binary data is not worth unpacking. */
static uint64_t expected_length(const uint8_t *bytes, uint64_t size)
{
    if (is_elf(bytes, size))
        return core_expected_length(bytes, size);
    return memchr(bytes, '\n', size) ? LONGEST_UNPACKED_LOG : size;
}

static bool read_text(const struct reading *reading, const uint8_t *start, size_t size, GError **error)
{
    struct input *input = reading->input;
    g_autofree char *flaw = NULL;
    int descriptor = unpack_open(input->path, input->name, expected_length, &flaw, error);
    if (descriptor < 0)
        return false;
    if (flaw)
        input_note_gap(input, "%s", flaw);
    FILE *file = lseek(descriptor, 0, SEEK_SET) == 0 ? fdopen(descriptor, "r") : NULL;
    if (!file) {
        fail_errno(error, "cannot read %s", input->name);
        close(descriptor);
        return false;
    }
    bool was_read = starts_like_report((const char *)start, size) ? read_report(reading, file, error)
                                                                  : read_log(reading, file, error);
    g_prefix_error(error, "%s: ", input->name);
    fclose(file);
    return was_read;
}

static void read_input(const struct work *work, struct input *input)
{
    if (input->failure)
        return;
    g_autoptr(GError) error = NULL;
    struct reading reading = {work->tally, input};
    uint8_t start[REPORT_START_SIZE];
    size_t size = unpack_peek(input->path, expected_length, start, sizeof start);
    bool was_read = is_elf(start, size)
                        ? read_core(&reading, work->settings->executable, work->settings->sysroot, &error)
                        : read_text(&reading, start, size, &error);
    if (!was_read)
        input->failure = g_strdup(error->message);
}

/* False if none is left. */
static bool read_next(struct work *work)
{
    unsigned next = (unsigned)g_atomic_int_add(&work->taken, 1);
    if (next >= work->inputs->len)
        return false;
    read_input(work, work->inputs->pdata[next]);
    g_atomic_int_inc(&work->done);
    return true;
}

static void *read_the_rest(void *work)
{
    while (read_next(work))
        continue;
    return NULL;
}

static void read_all(struct work *work)
{
    g_auto(Progress) progress = progress_start("Reading", work->inputs->len);
    g_autoptr(GPtrArray) helpers = g_ptr_array_new();
    /* If the system has no more threads to give, those that there are do the work. */
    for (GThread *thread; helpers->len + 1 < MIN(work->settings->jobs, work->inputs->len) &&
                          (thread = g_thread_try_new("reader", read_the_rest, work, NULL));)
        g_ptr_array_add(helpers, thread);
    while (read_next(work))
        progress_update(&progress, (uint64_t)g_atomic_int_get(&work->done));
    for (unsigned i = 0; i < helpers->len; i++)
        g_thread_join(helpers->pdata[i]);
}

struct triage *triage_read(GPtrArray *inputs, const struct triage_settings *settings)
{
    g_autoptr(Tally) tally = tally_new(settings->sysroot, settings->executable);
    json_object_seed(0); /* before there are threads, as jansson asks */
    read_all(&(struct work){.settings = settings, .inputs = inputs, .tally = tally});
    return triage_conclude(inputs, tally);
}

struct triage *triage_conclude(GPtrArray *inputs, struct tally *tally)
{
    struct triage *triage = g_new(struct triage, 1);
    *triage = (struct triage){inputs, tally_finish(tally), tally_missing_symbols(tally), .complete = true};
    for (unsigned i = 0; i < inputs->len; i++) {
        const struct input *input = inputs->pdata[i];
        triage->inputs_read += !input->failure;
        triage->complete &= !input->failure && !input->gap;
    }
    return triage;
}

void triage_free(struct triage *triage)
{
    if (!triage)
        return;
    g_ptr_array_unref(triage->bugs);
    g_ptr_array_unref(triage->inputs);
    g_ptr_array_unref(triage->missing_symbols);
    g_free(triage);
}
