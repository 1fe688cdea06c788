#include "cli/run/log.h"

#include "cli/base/encoding.h"
#include "cli/base/units.h"

#include <string.h>

#define SPACE "(?:[ \\t]|\\xc2\\xa0)+"
#define PLACE_PATTERN                                                                                 \
    "(?:#(?<number>\\d{1,6})" SPACE "0x(?<address>[0-9a-f]{1,16})" SPACE "|(?:SUMMARY|ERROR): [^(]*)" \
    "(?<place>\\((?<module>.+?)\\+0x(?<offset>[0-9a-f]{1,16})\\))"                                    \
    "(?:" SPACE "\\(BuildId:" SPACE "(?<build>[0-9a-f]+)\\))?"

enum { WIDE_LOG_MAX = 256 << 20 };

struct log_reader {
    GRegex *pattern;
    GHashTable *build_ids; /* by module; both interned */
};

struct log_reader *log_reader_new(void)
{
    struct log_reader *reader = g_new(struct log_reader, 1);
    reader->pattern = g_regex_new(PLACE_PATTERN, G_REGEX_RAW | G_REGEX_CASELESS, 0, NULL);
    reader->build_ids = g_hash_table_new(NULL, NULL);
    return reader;
}

void log_reader_free(struct log_reader *reader)
{
    g_regex_unref(reader->pattern);
    g_hash_table_unref(reader->build_ids);
    g_free(reader);
}

static uint64_t fetch_number(const GMatchInfo *match, const char *group, unsigned base)
{
    g_autofree char *digits = g_match_info_fetch_named(match, group);
    return digits ? g_ascii_strtoull(digits, NULL, base) : 0;
}

const char *log_unescape(const char *text)
{
    if (!text)
        return NULL;
    g_autofree char *path = g_strdup(text);
    char *to = path;
    for (const char *from = path; *from; to++) {
        if (from[0] == '\\' && from[1] == 'x' && g_ascii_isxdigit(from[2]) && g_ascii_isxdigit(from[3])) {
            *to = (char)(g_ascii_xdigit_value(from[2]) * HEXADECIMAL + g_ascii_xdigit_value(from[3]));
            from += strlen("\\xNN");
        } else {
            *to = *from++;
        }
    }
    *to = '\0';
    return g_intern_string(path);
}

static const char *fetch_build_id(struct log_reader *reader, const GMatchInfo *match, const char *module)
{
    g_autofree char *digits = g_match_info_fetch_named(match, "build");
    if (digits && *digits) {
        g_autofree char *lower = g_ascii_strdown(digits, -1);
        g_hash_table_insert(reader->build_ids, (void *)module, (void *)g_intern_string(lower));
    }
    return g_hash_table_lookup(reader->build_ids, module);
}

bool log_find_place(struct log_reader *reader, const char *line, size_t size, struct log_place *place)
{
    g_autoptr(GMatchInfo) match = NULL;
    if (size > LOG_LINE_MAX || !memchr(line, '+', size) ||
        !g_regex_match_full(reader->pattern, line, (gssize)size, 0, 0, &match, NULL))
        return false;
    int start, end, place_start;
    g_match_info_fetch_pos(match, 0, &start, &end);
    g_match_info_fetch_named_pos(match, "place", &place_start, NULL);
    g_autofree char *escaped = g_match_info_fetch_named(match, "module");
    const char *module = log_unescape(escaped);
    bool is_numbered = line[start] == '#';
    *place = (struct log_place){
        .frame = {.address = fetch_number(match, "address", HEXADECIMAL),
                  .module = module,
                  .build_id = fetch_build_id(reader, match, module),
                  .offset = fetch_number(match, "offset", HEXADECIMAL)},
        .is_numbered = is_numbered,
        .number = (unsigned)fetch_number(match, "number", DECIMAL),
        .start = (size_t)(is_numbered ? start : place_start),
        .end = (size_t)end,
    };
    return true;
}

const char *log_find_record(const char *line, size_t size)
{
    static const char opening[] = "{\"libmcheck\":";
    return memmem(line, size, opening, strlen(opening));
}

static bool read_line(FILE *log, GString *line)
{
    bool has_json = false;
    g_string_truncate(line, 0);
    for (int byte, last = 0;
         line->len <= (has_json ? LOG_JSON_LINE_MAX : LOG_LINE_MAX) && (byte = getc_unlocked(log)) != EOF;
         last = byte) {
        g_string_append_c(line, (char)byte);
        has_json |= last == '{' && byte == '"';
        if (byte == '\n' || (byte == '\r' && ungetc(getc_unlocked(log), log) != '\n'))
            break;
        size_t length = strlen(SYSLOG_NEWLINE);
        if (!has_json && line->len >= length &&
            memcmp(line->str + line->len - length, SYSLOG_NEWLINE, length) == 0)
            break;
    }
    return line->len > 0;
}

/* `line` holds the first one. */
static void take_lines(FILE *log, GString *line, log_line_taker *take, void *context)
{
    while (take(context, line) && read_line(log, line))
        continue;
}

/* As PowerShell saves a program's output. */
static bool take_wide_lines(FILE *log, GString *line, log_line_taker *take, void *context, GError **error)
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
        take_lines(narrow, line, take, context);
        fclose(narrow);
    }
    return text != NULL;
}

bool log_each_line(FILE *log, log_line_taker *take, void *context, GError **error)
{
    g_autoptr(GString) line = g_string_new(NULL);
    read_line(log, line);
    if (!encoding_is_wide(line->str, line->len))
        take_lines(log, line, take, context);
    else if (!take_wide_lines(log, line, take, context, error))
        return false;
    return !ferror(log) || fail_errno(error, "cannot read it");
}

json_t *log_parse_object(const char *start, size_t size, size_t *length)
{
    json_error_t outcome;
    json_t *object =
        size > 0 && *start == '{' ? json_loadb(start, size, JSON_DISABLE_EOF_CHECK, &outcome) : NULL;
    *length = object ? (size_t)outcome.position : 0;
    return object;
}

const char *log_json_text(const json_t *object, const char *key)
{
    return g_intern_string(json_string_value(json_object_get(object, key)));
}

uint64_t log_json_number(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    if (json_is_string(value))
        return g_ascii_strtoull(json_string_value(value), NULL, HEXADECIMAL);
    return (uint64_t)MAX(json_integer_value(value), 0);
}

struct call_stack log_stack_from_json(const json_t *frames)
{
    struct call_stack stack = {0};
    for (size_t i = 0; i < json_array_size(frames); i++) {
        const json_t *object = json_array_get(frames, i);
        struct frame frame = {
            .address = log_json_number(object, "address"),
            .module = log_unescape(json_string_value(json_object_get(object, "module"))),
            .build_id = log_json_text(object, "build_id"),
            .offset = log_json_number(object, "offset"),
            .function = log_json_text(object, "function"),
            .file = log_json_text(object, "file"),
            .line = (unsigned)log_json_number(object, "line"),
            .inlined = json_is_true(json_object_get(object, "inlined")),
        };
        if (json_is_object(object))
            call_stack_append(&stack, &frame);
    }
    return stack;
}
