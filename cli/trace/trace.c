#include "cli/trace/trace.h"

#include "cli/base/file.h"
#include "cli/base/units.h"
#include "cli/target/core/decoder.h"
#include "cli/target/core/unpack.h"
#include "cli/trace/text_source.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { START_BYTES = sizeof(struct trace_label), IMAGES_NAMED = 8 };

bool trace_is_trace(const char *path)
{
    uint8_t start[START_BYTES];
    int descriptor = g_file_test(path, G_FILE_TEST_IS_REGULAR) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (descriptor < 0)
        return false;
    size_t size = read_at(descriptor, start, sizeof start, 0);
    close(descriptor);
    return chunks_start_with(start, size) || text_starts_with(start, size);
}

/* A trace does not say how long it is, so a stream is worth reading while it goes on looking like one. */
static uint64_t expected_length(const uint8_t *bytes, uint64_t size)
{
    enum { LONGEST_GAP = 16 * TRACE_LARGEST_CHUNK };
    if (size < LONGEST_GAP)
        return LONGEST_GAP;
    const uint8_t *latest = bytes + size - LONGEST_GAP;
    bool goes_on = text_starts_with(bytes, size)
                       ? text_holds_a_call(latest, LONGEST_GAP)
                       : memmem(latest, LONGEST_GAP, TRACE_MAGIC, strlen(TRACE_MAGIC)) != NULL;
    return goes_on ? size + LONGEST_GAP : size;
}

/* Streams are read side by side, so a pipe, or a file compressed as a whole, goes to a scratch file first. */
static bool open_file(struct trace *trace, GError **error)
{
    struct chunk_file *file = &trace->file;
    struct stat status;
    uint8_t start[START_BYTES];
    file->descriptor =
        strcmp(trace->path, "-") == 0 ? dup(STDIN_FILENO) : open(trace->path, O_RDONLY | O_CLOEXEC);
    if (file->descriptor < 0 || fstat(file->descriptor, &status) != 0)
        return fail_errno(error, "cannot open %s", trace->path);
    if (!S_ISREG(status.st_mode) && !S_ISFIFO(status.st_mode) && !S_ISSOCK(status.st_mode))
        return fail(error, "%s is not a file; name a trace that 'heapward trace' wrote", trace->path);
    size_t size = S_ISREG(status.st_mode) ? read_at(file->descriptor, start, sizeof start, 0) : 0;
    if (!S_ISREG(status.st_mode) ||
        (!chunks_start_with(start, size) && decoder_for(start, size) != &decoder_plain)) {
        int packed = file->descriptor;
        file->descriptor = unpack(packed, trace->path, expected_length, &trace->flaw, error);
        close(packed);
        if (file->descriptor < 0)
            return false;
        size = read_at(file->descriptor, start, sizeof start, 0);
    }
    file->size = (uint64_t)MAX(lseek(file->descriptor, 0, SEEK_END), 0);
    trace->is_text = text_starts_with(start, size);
    return true;
}

static bool find_images(struct trace *trace, GError **error)
{
    if (trace->is_text) {
        trace->images = images_of_text();
        return true;
    }
    trace->places = chunks_find(&trace->file);
    bool has_chunks = trace->places->len > 0;
    trace->images = images_find(&trace->file, trace->places);
    if (trace->images->len > 0)
        return true;
    if (trace->file.faults.later_version)
        return fail(error, "%s is a trace of version %u; read it with a later heapward", trace->path,
                    trace->file.faults.later_version);
    if (has_chunks)
        return fail(error, "%s ends before its first process; record it again", trace->path);
    return fail(error, "%s is not a trace; make one with 'heapward trace -o FILE -- COMMAND'", trace->path);
}

struct trace *trace_open(const char *path, GError **error)
{
    struct trace *trace = g_new0(struct trace, 1);
    trace->path = g_strdup(path);

    if (!open_file(trace, error) || !find_images(trace, error)) {
        trace_close(trace);
        return NULL;
    }

    return trace;
}

void trace_close(struct trace *trace)
{
    if (!trace)
        return;
    chunk_file_close(&trace->file);
    g_clear_pointer(&trace->places, g_array_unref);
    g_clear_pointer(&trace->images, g_ptr_array_unref);
    g_free(trace->flaw);
    g_free(trace->path);
    g_free(trace);
}

bool trace_select(struct trace *trace, const char *choice, GError **error)
{
    if (!choice)
        return true;
    g_autoptr(GString) others = g_string_new(NULL);
    bool found = false;
    for (unsigned i = 0; i < trace->images->len; i++) {
        struct process_image *image = trace->images->pdata[i];
        g_autofree char *pid = g_strdup_printf("%u", image->facts.pid);
        g_autofree char *exact = process_image_id(image);
        image->is_selected = !strcmp(choice, pid) || !strcmp(choice, exact) || !strcmp(choice, image->name);
        found |= image->is_selected;
        if (i < IMAGES_NAMED)
            g_string_append_printf(others, "%s%s (%s)", i ? ", " : "", exact, image->name);
    }
    return found || fail(error, "%s has no process '%s'; it has %s%s", trace->path, choice, others->str,
                         trace->images->len > IMAGES_NAMED ? " and more" : "");
}

const struct process_image *trace_select_busiest(struct trace *trace)
{
    struct process_image *busiest = NULL;
    for (unsigned i = 0; i < trace->images->len; i++) {
        struct process_image *image = trace->images->pdata[i];
        if (image->is_selected && (!busiest || image->event_bytes >= busiest->event_bytes))
            busiest = image;
        image->is_selected = false;
    }
    if (busiest)
        busiest->is_selected = true;
    return busiest;
}

static const char *image_problem(const struct process_image *image)
{
    switch (image->facts.cut) {
    case TRACE_WHOLE:
        return image->lacks_chunks ? "part of its record is missing" : NULL;
    case TRACE_CUT_BY_LIMIT:
        return "its record was cut at the size limit";
    case TRACE_CUT_BY_COLLECTOR:
        return "its record was cut, as it was still running when the trace ended";
    default:
        return "its record was cut, as the disk was full or the file could not grow";
    }
}

static void add_image_problems(const struct trace *trace, GPtrArray *problems)
{
    unsigned count = 0;
    for (unsigned i = 0; i < trace->images->len; i++) {
        const struct process_image *image = trace->images->pdata[i];
        const char *problem = image->is_selected ? image_problem(image) : NULL;
        if (problem && count++ < IMAGES_NAMED)
            g_ptr_array_add(problems, g_strdup_printf("Process %u.%u (%s): %s.", image->facts.pid,
                                                      image->ordinal, image->name, problem));
    }
    if (count > IMAGES_NAMED)
        g_ptr_array_add(
            problems, g_strdup_printf("Other processes with incomplete records: %u.", count - IMAGES_NAMED));
}

GPtrArray *trace_problems(const struct trace *trace)
{
    const struct chunk_faults *faults = &trace->file.faults;
    GPtrArray *problems = g_ptr_array_new_with_free_func(g_free);
    if (trace->flaw)
        g_ptr_array_add(problems, g_strdup(trace->flaw));
    if (faults->cut_short || faults->lacks_end)
        g_ptr_array_add(problems, g_strdup("The trace is cut short: its end is missing."));
    if (faults->damaged)
        g_ptr_array_add(problems,
                        g_strdup_printf("The trace is damaged: %s %s%s could not be read.",
                                        human_count(faults->damaged).text, trace->is_text ? "line" : "chunk",
                                        plural(faults->damaged)));
    if (faults->foreign_bytes)
        g_ptr_array_add(problems, g_strdup_printf("The trace is damaged: %s of it made no sense.",
                                                  human_size(faults->foreign_bytes).text));
    if (faults->later_version)
        g_ptr_array_add(problems,
                        g_strdup_printf("Chunks of version %u were left out.", faults->later_version));
    add_image_problems(trace, problems);
    return problems;
}
