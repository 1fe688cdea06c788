#include "cli/run/log.h"

#include "cli/base/units.h"

#include <string.h>

#define SPACE "(?:[ \\t]|\\xc2\\xa0)+"
#define PLACE_PATTERN                                                                                 \
    "(?:#(?<number>\\d{1,6})" SPACE "0x(?<address>[0-9a-f]{1,16})" SPACE "|(?:SUMMARY|ERROR): [^(]*)" \
    "(?<place>\\((?<module>.+?)\\+0x(?<offset>[0-9a-f]{1,16})\\))"                                    \
    "(?:" SPACE "\\(BuildId:" SPACE "(?<build>[0-9a-f]+)\\))?"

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

/* The library writes a path's control characters and invalid UTF-8 as \xNN. */
static const char *fetch_module(const GMatchInfo *match)
{
    g_autofree char *path = g_match_info_fetch_named(match, "module");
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
    const char *module = fetch_module(match);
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
