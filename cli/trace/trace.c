#include "cli/trace/trace.h"

#include "cli/base/file.h"
#include "cli/base/order.h"
#include "cli/base/path.h"
#include "cli/base/shell.h"
#include "cli/base/units.h"
#include "cli/target/decoder.h"
#include "cli/target/unpack.h"
#include "cli/trace/text_source.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { START_BYTES = sizeof(struct trace_label), IMAGES_NAMED = 8 };

static void free_image(void *data)
{
    struct process_image *image = data;
    g_free(image->command);
    g_free(image->name);
    g_array_unref(image->streams);
    g_free(image);
}

static struct process_image *add_image(struct trace *trace)
{
    struct process_image *image = g_new0(struct process_image, 1);
    image->streams = g_array_new(FALSE, FALSE, sizeof(struct chunk_row));
    image->is_selected = true;
    g_ptr_array_add(trace->images, image);
    return image;
}

static void name_image(struct process_image *image, const char *arguments, size_t size)
{
    g_autofree char *program = size ? g_strndup(arguments, size) : g_strdup("unknown");
    image->name = g_strdup(path_last_part(program));
    image->command = size ? shell_join_packed(arguments, size) : g_strdup("(unknown command)");
}

static void describe_image(struct trace *trace, struct process_image *image, const struct chunk_place *place)
{
    struct chunk_bytes bytes = {0};
    chunk_load(&trace->file, place, &bytes);
    size_t size = (size_t)(bytes.end - bytes.next);
    if (size >= sizeof image->facts) {
        memcpy(&image->facts, bytes.next, sizeof image->facts);
        image->start_time = place->header.time;
        name_image(image, (const char *)bytes.next + sizeof image->facts,
                   MIN(image->facts.command_size, size - sizeof image->facts));
    }
    g_free(bytes.buffer);
}

static int compare_streams(const struct trace_chunk *a, const struct trace_chunk *b)
{
    if (a->image != b->image)
        return COMPARE(a->image, b->image);
    return a->kind != b->kind ? COMPARE(a->kind, b->kind) : COMPARE(a->stream, b->stream);
}

static int compare_places(const void *left, const void *right)
{
    const struct chunk_place *a = left, *b = right;
    int order = compare_streams(&a->header, &b->header);
    if (order == 0)
        order = COMPARE(a->header.sequence, b->header.sequence);
    return order != 0 ? order : COMPARE(a->offset, b->offset);
}

/* A collector writes a chunk again when it has grown.  The last copy counts, unless it is cut short. */
static void sort_places(struct trace *trace)
{
    g_array_sort(trace->places, compare_places);
    struct chunk_place *places = (struct chunk_place *)trace->places->data;
    unsigned kept = 0;
    for (unsigned i = 0; i < trace->places->len; i++) {
        bool repeats = kept > 0 && compare_streams(&places[kept - 1].header, &places[i].header) == 0 &&
                       places[kept - 1].header.sequence == places[i].header.sequence;
        if (!repeats)
            places[kept++] = places[i];
        else if (places[i].offset + places[i].frame_size <= trace->file.size)
            places[kept - 1] = places[i];
    }
    g_array_set_size(trace->places, kept);
}

static void add_row(struct trace *trace, struct process_image *image, struct chunk_row row)
{
    enum trace_chunk_kind kind = row.places->header.kind;
    if (kind == TRACE_CHUNK_PROCESS && !image->name)
        describe_image(trace, image, row.places);
    else if (kind == TRACE_CHUNK_DEFINITIONS)
        image->definitions = row;
    if (kind != TRACE_CHUNK_EVENTS)
        return;
    g_array_append_val(image->streams, row);
    for (size_t i = 0; i < row.count; i++)
        image->event_bytes += row.places[i].header.size;
}

/* Takes the chunks of one image, and returns how many they were. */
static size_t gather_image(struct trace *trace, const struct chunk_place *places, size_t count)
{
    struct process_image *image = add_image(trace);
    size_t used = 0, counted = 0;
    while (used < count && places[used].header.image == places->header.image) {
        struct chunk_row row = {&places[used], 1};
        while (used + row.count < count &&
               compare_streams(&row.places->header, &row.places[row.count].header) == 0)
            row.count++;
        add_row(trace, image, row);
        image->lacks_chunks |= row.places[row.count - 1].header.sequence != row.count - 1;
        counted += row.places->header.kind == TRACE_CHUNK_PROCESS ? 0 : row.count;
        used += row.count;
    }
    image->lacks_chunks |= !image->name || counted < image->facts.chunk_count;
    if (!image->name) {
        name_image(image, "", 0);
        image->start_time = places[used - 1].header.time;
    }
    return used;
}

static int oldest_first(const void *left, const void *right)
{
    const struct process_image *a = *(void *const *)left, *b = *(void *const *)right;
    return COMPARE(a->start_time, b->start_time);
}

static void number_images(struct trace *trace)
{
    g_autoptr(GHashTable) counts = g_hash_table_new(NULL, NULL);
    g_ptr_array_sort(trace->images, oldest_first);
    for (unsigned i = 0; i < trace->images->len; i++) {
        struct process_image *image = trace->images->pdata[i];
        void *pid = GUINT_TO_POINTER(image->facts.pid);
        image->ordinal = GPOINTER_TO_UINT(g_hash_table_lookup(counts, pid));
        g_hash_table_insert(counts, pid, GUINT_TO_POINTER(image->ordinal + 1));
    }
}

/* Removes the chunks that frame a collection, after checking that they account for all the others. */
static void check_collections(struct trace *trace)
{
    struct chunk_place *places = (struct chunk_place *)trace->places->data;
    unsigned kept = 0, since_begin = 0;
    bool open = false;
    for (unsigned i = 0; i < trace->places->len; i++, since_begin++) {
        const struct trace_chunk *header = &places[i].header;
        if (header->kind == TRACE_CHUNK_BEGIN) {
            trace->lacks_end |= open;
            open = true;
            since_begin = 0;
        } else if (header->kind == TRACE_CHUNK_END) {
            trace->file.faults.damaged += excess_over(header->sequence, since_begin);
            open = false;
        } else if (header->kind >= TRACE_CHUNK_PROCESS && header->kind <= TRACE_CHUNK_EVENTS) {
            places[kept++] = places[i];
        }
    }
    trace->lacks_end |= open;
    g_array_set_size(trace->places, kept);
}

static bool read_index(struct trace *trace, GError **error)
{
    trace->places = chunks_find(&trace->file);
    bool has_chunks = trace->places->len > 0;
    check_collections(trace);
    sort_places(trace);
    const struct chunk_place *places = (const struct chunk_place *)trace->places->data;
    for (size_t used = 0; used < trace->places->len;)
        used += gather_image(trace, places + used, trace->places->len - used);
    number_images(trace);
    if (trace->images->len > 0)
        return true;
    if (trace->file.faults.later_version)
        return fail(error, "%s is a trace of version %u; read it with a later heapward", trace->path,
                    trace->file.faults.later_version);
    if (has_chunks)
        return fail(error, "%s ends before its first process; record it again", trace->path);
    return fail(error, "%s is not a trace; make one with 'heapward trace -o FILE -- COMMAND'", trace->path);
}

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

struct trace *trace_open(const char *path, GError **error)
{
    struct trace *trace = g_new0(struct trace, 1);
    trace->path = g_strdup(path);
    trace->images = g_ptr_array_new_with_free_func(free_image);
    if (!open_file(trace, error) || (!trace->is_text && !read_index(trace, error))) {
        trace_close(trace);
        return NULL;
    }
    if (trace->is_text)
        name_image(add_image(trace), "", 0);
    return trace;
}

void trace_close(struct trace *trace)
{
    if (!trace)
        return;
    chunk_file_close(&trace->file);
    if (trace->places)
        g_array_unref(trace->places);
    g_ptr_array_unref(trace->images);
    g_free(trace->flaw);
    g_free(trace->path);
    g_free(trace);
}

char *process_image_id(const struct process_image *image)
{
    return g_strdup_printf("%u.%u", image->facts.pid, image->ordinal);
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
    if (faults->cut_short || trace->lacks_end)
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
