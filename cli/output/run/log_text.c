#include "cli/output/run/log_text.h"

#include "cli/output/json.h"
#include "cli/output/stack_text.h"
#include "cli/output/terminal.h"
#include "cli/run/log.h"

#include <string.h>
#include <sys/stat.h>

struct copy {
    FILE *out;
    struct symbols *symbols;
    struct log_reader *reader;
    size_t inlined; /* frames that were added to the current stack */
    uint64_t places;
    bool is_live; /* its writer may still be running */
};

/* Each inlined frame gets a line of its own, with the same prefix. */
static void copy_frame(struct copy *copy, const GString *line, const struct log_place *place,
                       const struct call_stack *frames)
{
    for (size_t i = 0; i < frames->count; i++) {
        bool is_last = i + 1 == frames->count;
        fwrite(line->str, 1, place->start, copy->out);
        print_frame(copy->out, place->number + copy->inlined, &frames->frames[i]);
        fwrite(line->str + place->end, 1, line->len - place->end, copy->out);
        if (!is_last && !g_str_has_suffix(line->str, "\n") && !g_str_has_suffix(line->str, "\r"))
            fputc('\n', copy->out);
        copy->inlined += !is_last;
    }
}

static void copy_text(struct copy *copy, const GString *line)
{
    struct log_place place;
    AUTO_CALL_STACK frames = {0};
    if (log_find_place(copy->reader, line->str, line->len, &place)) {
        copy->places++;
        if (place.number == 0)
            copy->inlined = 0;
        symbols_resolve(copy->symbols, &place.frame, &frames);
    }
    const struct frame *shown = call_stack_own_frame(&frames);
    if (shown && place.is_numbered && (shown->function || shown->line || copy->inlined)) {
        copy_frame(copy, line, &place, &frames);
    } else if (shown && shown->function) {
        g_autofree char *location = frame_location(shown);
        fwrite(line->str, 1, place.start, copy->out);
        print_styled(copy->out, STYLE_PLAIN, "%s in %s", location, shown->function);
        fwrite(line->str + place.end, 1, line->len - place.end, copy->out);
    } else {
        fwrite(line->str, 1, line->len, copy->out);
    }
}

static void symbolize_stack(struct copy *copy, json_t *holder, const char *key)
{
    AUTO_CALL_STACK places = log_stack_from_json(json_object_get(holder, key));
    AUTO_CALL_STACK frames = {0};
    for (size_t i = 0; i < places.count; i++) {
        if (places.frames[i].function || places.frames[i].inlined)
            call_stack_append(&frames, &places.frames[i]);
        else
            symbols_resolve(copy->symbols, &places.frames[i], &frames);
    }
    json_t *list = json_array();
    for (size_t i = 0; i < frames.count; i++)
        json_array_append_new(list, json_frame(&frames.frames[i]));
    if (frames.count > 0)
        json_object_set(holder, key, list);
    json_decref(list);
    copy->places += places.count;
}

/* False if the line has no JSON record with frames. */
static bool copy_record(struct copy *copy, const GString *line)
{
    const char *start = log_find_record(line->str, line->len), *end = line->str + line->len;
    size_t length;
    g_autoptr(json_t) record = start ? log_parse_object(start, (size_t)(end - start), &length) : NULL;
    if (!record)
        return false;
    uint64_t places_before = copy->places;
    symbolize_stack(copy, record, "stack");
    json_t *blocks[] = {json_object_get(record, "block"), json_object_get(record, "neighbour")};
    for (size_t i = 0; i < G_N_ELEMENTS(blocks); i++) {
        symbolize_stack(copy, blocks[i], "allocated_at");
        symbolize_stack(copy, blocks[i], "freed_at");
    }
    if (copy->places == places_before)
        return false;
    fwrite(line->str, 1, (size_t)(start - line->str), copy->out);
    json_dumpf(record, copy->out, JSON_COMPACT | JSON_HARMLESS);
    fwrite(start + length, 1, (size_t)(end - start) - length, copy->out);
    return true;
}

static bool copy_line(void *context, const GString *line)
{
    struct copy *copy = context;
    if (!copy_record(copy, line))
        copy_text(copy, line);
    if (copy->is_live)
        fflush(copy->out);
    return !ferror(copy->out);
}

bool print_symbolized_log(FILE *out, FILE *log, struct symbols *symbols, uint64_t *places, GError **error)
{
    g_autoptr(LogReader) reader = log_reader_new();
    struct stat status;
    struct copy copy = {.out = out,
                        .symbols = symbols,
                        .reader = reader,
                        .is_live = fstat(fileno(log), &status) == 0 && !S_ISREG(status.st_mode)};
    bool copied = log_each_line(log, copy_line, &copy, error);
    *places = copy.places;
    return copied;
}
