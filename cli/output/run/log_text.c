#include "cli/output/run/log_text.h"

#include "cli/base/encoding.h"
#include "cli/output/stack_text.h"
#include "cli/output/terminal.h"
#include "cli/run/log.h"

#include <string.h>
#include <sys/stat.h>

enum { WIDE_LOG_MAX = 256 << 20 };

struct copy {
    FILE *out;
    struct symbols *symbols;
    struct log_reader *reader;
    size_t inlined; /* frames that were added to the current stack */
    uint64_t places;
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

static void copy_line(struct copy *copy, const GString *line)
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

/* A line ends with LF, CR LF or CR.  One that is too long to hold a frame comes in pieces. */
static bool read_line(FILE *log, GString *line)
{
    g_string_truncate(line, 0);
    for (int byte; line->len <= LOG_LINE_MAX && (byte = getc_unlocked(log)) != EOF;) {
        g_string_append_c(line, (char)byte);
        if (byte == '\n' || (byte == '\r' && ungetc(getc_unlocked(log), log) != '\n'))
            break;
    }
    return line->len > 0;
}

/* `line` holds the first one. */
static void copy_lines(struct copy *copy, FILE *log, GString *line)
{
    struct stat status;
    bool is_live = fstat(fileno(log), &status) == 0 && !S_ISREG(status.st_mode);
    do {
        copy_line(copy, line);
        if (is_live)
            fflush(copy->out);
    } while (!ferror(copy->out) && read_line(log, line));
}

/* As PowerShell saves a program's output.  The copy is UTF-8. */
static bool copy_wide_log(struct copy *copy, FILE *log, GString *line, GError **error)
{
    g_autoptr(GString) wide = g_string_new(NULL);
    do {
        if (g_string_append_len(wide, line->str, (gssize)line->len)->len > WIDE_LOG_MAX)
            return fail(error, "this UTF-16 log is too large; convert it to UTF-8 with iconv");
    } while (read_line(log, line));
    g_autofree char *text = encoding_decode(wide->str, wide->len, error);
    FILE *narrow = text ? fmemopen(text, strlen(text), "r") : NULL;
    if (narrow) {
        read_line(narrow, line);
        copy_lines(copy, narrow, line);
        fclose(narrow);
    }
    return text != NULL;
}

bool print_symbolized_log(FILE *out, FILE *log, struct symbols *symbols, uint64_t *places, GError **error)
{
    g_autoptr(LogReader) reader = log_reader_new();
    g_autoptr(GString) line = g_string_new(NULL);
    struct copy copy = {.out = out, .symbols = symbols, .reader = reader};
    read_line(log, line);
    if (!encoding_is_wide(line->str, line->len))
        copy_lines(&copy, log, line);
    else if (!copy_wide_log(&copy, log, line, error))
        return false;
    *places = copy.places;
    return !ferror(log) || fail_errno(error, "cannot read it");
}
