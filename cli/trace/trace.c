#include "cli/trace/trace.h"

#include "cli/base/file.h"
#include "cli/base/units.h"
#include "cli/target/core/program_headers.h"
#include "cli/target/core/unpack.h"
#include "cli/trace/text_source.h"

#include <errno.h>
#include <math.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { START_BYTES = sizeof(struct trace_label), IMAGES_NAMED = 8 };

#define NANOSECONDS 1e9

static bool starts_as_trace(const uint8_t *bytes, size_t size)
{
    return chunks_start_with(bytes, size) || text_starts_with(bytes, size);
}

/* A trace does not state its length, so unpack for as long as the latest bytes look like a trace. */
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

static uint64_t expected_length_of_either(const uint8_t *bytes, uint64_t size)
{
    return (starts_as_trace(bytes, size) ? expected_length : core_expected_length)(bytes, size);
}

bool trace_is_trace(const char *path)
{
    uint8_t start[START_BYTES];
    return starts_as_trace(start, unpack_peek(path, expected_length_of_either, start, sizeof start));
}

static bool is_locked(int descriptor)
{
    if (flock(descriptor, LOCK_SH | LOCK_NB) != 0)
        return errno == EWOULDBLOCK;
    flock(descriptor, LOCK_UN);
    return false;
}

/* The threads' chunks are read out of order, so a pipe, or a file compressed as a whole, goes to a scratch
 * file first. */
static bool open_file(struct trace *trace, GError **error)
{
    struct chunk_file *file = &trace->file;
    struct stat status;
    file->descriptor = -1;
    if (stat(trace->path, &status) == 0 && (S_ISDIR(status.st_mode) || S_ISCHR(status.st_mode)))
        return fail(error, "%s is not a file; name a trace that 'heapward trace' wrote", trace->path);
    file->descriptor = unpack_open(trace->path, trace->path, expected_length, &trace->flaw, error);
    if (file->descriptor < 0)
        return false;
    trace->is_being_recorded = is_locked(file->descriptor);
    file->size = (uint64_t)MAX(lseek(file->descriptor, 0, SEEK_END), 0);
    uint8_t start[START_BYTES];
    trace->is_text = text_starts_with(start, read_at(file->descriptor, start, sizeof start, 0));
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

static uint64_t time_of_last_call(struct chunk_file *file, struct chunk_series stream)
{
    const struct chunk_place *last = &stream.places[stream.count - 1];
    const struct chunk_faults faults = file->faults; /* reading the events will count any damage */
    struct chunk_bytes bytes = {0};
    struct call_record record = {.time = last->header.time};
    chunk_load(file, last, &bytes);
    while (record_decode(&bytes, &record) == RECORD_FOUND)
        ;
    g_free(bytes.buffer);
    file->faults = faults;
    return record.time;
}

static uint64_t end_time(struct trace *trace)
{
    if (trace->is_being_recorded && trace->file.faults.lacks_end)
        return (uint64_t)g_get_monotonic_time() * 1000;
    uint64_t end = 0;
    for (unsigned i = 0; i < trace->images->len; i++) {
        const struct process_image *image = trace->images->pdata[i];
        end = max_size(end, image->end_time);
        for (unsigned j = 0; j < image->streams->len; j++)
            end = max_size(
                end, time_of_last_call(&trace->file, g_array_index(image->streams, struct chunk_series, j)));
    }
    return end;
}

static uint64_t resolve_moment(struct trace *trace, double seconds)
{
    if (isinf(seconds))
        return UINT64_MAX;
    uint64_t distance = (uint64_t)(fabs(seconds) * NANOSECONDS);
    return seconds >= 0 ? distance
                        : excess_over(excess_over(end_time(trace), trace->window.origin), distance);
}

bool trace_select_time(struct trace *trace, double from, double to, GError **error)
{
    if (trace->is_text)
        return fail(error, "%s is mtrace's text, which has no times", trace->path);
    struct trace_window *window = &trace->window;
    for (unsigned i = trace->images->len; i-- > 0;) {
        const struct process_image *image = trace->images->pdata[i];
        if (image->is_selected)
            window->origin = image->start_time;
    }
    window->is_set = true;
    window->from = resolve_moment(trace, from);
    window->to = resolve_moment(trace, to);
    return window->from <= window->to ||
           fail(error, "--from (%g s) is later than --to (%g s)", (double)window->from / NANOSECONDS,
                (double)window->to / NANOSECONDS);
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
    if (faults->lacks_end && trace->is_being_recorded)
        g_ptr_array_add(problems,
                        g_strdup("The trace is still being recorded; \"never freed\" is what is live now."));
    else if (faults->cut_short || faults->lacks_end)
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
