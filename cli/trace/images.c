#include "cli/trace/images.h"

#include <string.h>

#include "cli/base/order.h"
#include "cli/base/path.h"
#include "cli/base/shell.h"

static void free_image(void *data)
{
    struct process_image *image = data;
    g_free(image->command);
    g_free(image->name);
    g_array_unref(image->streams);
    g_free(image);
}

static struct process_image *add_image(GPtrArray *images)
{
    struct process_image *image = g_new0(struct process_image, 1);
    image->streams = g_array_new(FALSE, FALSE, sizeof(struct chunk_series));
    image->is_selected = true;
    g_ptr_array_add(images, image);
    return image;
}

static void name_image(struct process_image *image, const char *arguments, size_t size)
{
    g_autofree char *program = size ? g_strndup(arguments, size) : g_strdup("unknown");
    image->name = g_strdup(path_last_part(program));
    image->command = size ? shell_join_packed(arguments, size) : g_strdup("(unknown command)");
}

static void describe_image(struct chunk_file *file, struct process_image *image,
                           const struct chunk_place *place)
{
    struct chunk_bytes bytes = {0};
    chunk_load(file, place, &bytes);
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

/* A collector may write a chunk again when it has changed.  The last copy counts, unless it is cut short. */
static void sort_places(const struct chunk_file *file, GArray *list)
{
    g_array_sort(list, compare_places);
    struct chunk_place *places = (struct chunk_place *)list->data;
    unsigned kept = 0;
    for (unsigned i = 0; i < list->len; i++) {
        bool repeats = kept > 0 && compare_streams(&places[kept - 1].header, &places[i].header) == 0 &&
                       places[kept - 1].header.sequence == places[i].header.sequence;
        if (!repeats)
            places[kept++] = places[i];
        else if (places[i].offset + places[i].frame_size <= file->size)
            places[kept - 1] = places[i];
    }
    g_array_set_size(list, kept);
}

static void add_series(struct chunk_file *file, struct process_image *image, struct chunk_series series)
{
    unsigned kind = series.places->header.kind;
    if (kind == TRACE_CHUNK_PROCESS && !image->name)
        describe_image(file, image, series.places);
    else if (kind == TRACE_CHUNK_DEFINITIONS)
        image->definitions = series;
    else if (kind == TRACE_CHUNK_LAST_SEEN)
        image->end_time = series.places->header.time;
    if (kind != TRACE_CHUNK_EVENTS)
        return;
    g_array_append_val(image->streams, series);
    for (size_t i = 0; i < series.count; i++)
        image->event_bytes += series.places[i].header.size;
}

/* Takes the chunks of one image, and returns how many they were. */
static size_t gather_image(struct chunk_file *file, struct process_image *image,
                           const struct chunk_place *places, size_t count)
{
    size_t used = 0, counted = 0;
    while (used < count && places[used].header.image == places->header.image) {
        struct chunk_series series = {&places[used], 1};
        while (used + series.count < count &&
               compare_streams(&series.places->header, &series.places[series.count].header) == 0)
            series.count++;
        add_series(file, image, series);
        image->lacks_chunks |= series.places[series.count - 1].header.sequence != series.count - 1;
        unsigned kind = series.places->header.kind;
        counted += kind == TRACE_CHUNK_DEFINITIONS || kind == TRACE_CHUNK_EVENTS ? series.count : 0;
        used += series.count;
    }
    image->lacks_chunks |= !image->name || counted < image->facts.chunk_count;
    image->end_time = MAX(image->end_time, image->facts.exit_time);
    /* A collector gives the count of chunks only in its last description of a process. */
    image->outlasts_trace =
        image->facts.cut == TRACE_CUT_BY_COLLECTOR ||
        (file->faults.lacks_end && image->facts.chunk_count == 0 && !image->facts.exit_time);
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

static void number_images(GPtrArray *images)
{
    g_autoptr(GHashTable) counts = g_hash_table_new(NULL, NULL);
    g_ptr_array_sort(images, oldest_first);
    for (unsigned i = 0; i < images->len; i++) {
        struct process_image *image = images->pdata[i];
        void *pid = GUINT_TO_POINTER(image->facts.pid);
        image->ordinal = GPOINTER_TO_UINT(g_hash_table_lookup(counts, pid));
        g_hash_table_insert(counts, pid, GUINT_TO_POINTER(image->ordinal + 1));
    }
}

/* Drops a collector's BEGIN, END and checkpoints, and counts the chunks that are missing between them. */
static void check_collections(struct chunk_file *file, GArray *list)
{
    struct chunk_place *places = (struct chunk_place *)list->data;
    unsigned kept = 0, since_begin = 0;
    bool open = false;
    for (unsigned i = 0; i < list->len; i++, since_begin++) {
        const struct trace_chunk *header = &places[i].header;
        if (header->kind == TRACE_CHUNK_BEGIN) {
            file->faults.lacks_end |= open;
            open = true;
            since_begin = 0;
        } else if (header->kind == TRACE_CHUNK_END) {
            file->faults.damaged += excess_over(header->sequence, since_begin);
            open = false;
        } else if (header->kind == TRACE_CHUNK_CHECKPOINT) {
            file->checkpoint = header->time;
        } else if (header->kind >= TRACE_CHUNK_PROCESS && header->kind <= TRACE_CHUNK_LAST_SEEN) {
            places[kept++] = places[i];
        }
    }
    file->faults.lacks_end |= open;
    g_array_set_size(list, kept);
}

GPtrArray *images_find(struct chunk_file *file, GArray *places)
{
    GPtrArray *images = g_ptr_array_new_with_free_func(free_image);
    check_collections(file, places);
    sort_places(file, places);
    for (size_t used = 0; used < places->len;)
        used += gather_image(file, add_image(images), &g_array_index(places, struct chunk_place, used),
                             places->len - used);
    number_images(images);
    return images;
}

GPtrArray *images_of_text(void)
{
    GPtrArray *images = g_ptr_array_new_with_free_func(free_image);
    name_image(add_image(images), "", 0);
    return images;
}

char *process_image_id(const struct process_image *image)
{
    return g_strdup_printf("%u.%u", image->facts.pid, image->ordinal);
}
