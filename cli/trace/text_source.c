#include "cli/trace/text_source.h"

#include "cli/base/file.h"
#include "cli/base/units.h"
#include "cli/target/symbols/symbols.h"
#include "libmcheck/rt/unwind/stack_layout.h"

#include <stdlib.h>

enum { LONGEST_LINE = 16 * 1024, BUFFER_SIZE = 16 * LONGEST_LINE };

struct text_source {
    struct chunk_file *file;
    uint64_t offset, lines;
    size_t next, end;
    GHashTable *numbers; /* from a caller's text */
    GArray *frames;
    char buffer[BUFFER_SIZE];
};

bool text_starts_with(const uint8_t *bytes, size_t size)
{
    static const char *const openings[] = {"= Start\n", "= Start\r", "@ ", "+ 0x", "- 0x"};
    for (size_t i = 0; i < G_N_ELEMENTS(openings); i++)
        if (size >= strlen(openings[i]) && memcmp(bytes, openings[i], strlen(openings[i])) == 0)
            return true;
    return false;
}

bool text_holds_a_call(const uint8_t *bytes, size_t size)
{
    static const char *const openings[] = {"\n@ ", "\n+ ", "\n- ", "\n> "};
    for (size_t i = 0; i < G_N_ELEMENTS(openings); i++)
        if (memmem(bytes, size, openings[i], strlen(openings[i])))
            return true;
    return false;
}

struct text_source *text_source_new(struct chunk_file *file)
{
    struct text_source *source = g_new0(struct text_source, 1);
    source->file = file;
    source->numbers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    source->frames = g_array_new(FALSE, FALSE, sizeof(struct frame));
    return source;
}

void text_source_free(struct text_source *source)
{
    if (!source)
        return;
    g_hash_table_unref(source->numbers);
    g_array_unref(source->frames);
    g_free(source);
}

/* A last line with no end may lack digits, so it is left out. */
static char *next_line(struct text_source *source)
{
    for (bool too_long = false;;) {
        char *line = source->buffer + source->next, *end = memchr(line, '\n', source->end - source->next);
        if (end) {
            *end = '\0';
            source->next = (size_t)(end + 1 - source->buffer);
            if (!too_long && end - line <= LONGEST_LINE)
                return line;
            source->file->faults.damaged++;
            too_long = false;
            continue;
        }
        size_t kept = source->end - source->next;
        if (kept > LONGEST_LINE) {
            too_long = true;
            kept = 0;
        }
        memmove(source->buffer, line, kept);
        size_t more =
            read_at(source->file->descriptor, source->buffer + kept, BUFFER_SIZE - kept, source->offset);
        source->offset += more;
        source->next = 0;
        source->end = kept + more;
        if (more == 0) {
            source->file->faults.cut_short |= kept > 0 || too_long;
            return NULL;
        }
    }
}

/* "FILE:(SYMBOL+OFFSET)[0xADDRESS]", in which only the last part is certain. */
static struct frame parse_caller(const char *caller)
{
    g_autofree char *text = g_strdup(caller);
    char *bracket = strrchr(text, '['), *function = NULL;
    uint64_t address = bracket ? strtoull(bracket + 1, NULL, HEXADECIMAL) : 0;
    if (bracket)
        *bracket = '\0';
    if (g_str_has_suffix(text, ")") && (function = strrchr(text, '('))) {
        *function++ = '\0';
        function[strcspn(function, "+-)")] = '\0';
    }
    if (g_str_has_suffix(text, ":"))
        text[strlen(text) - 1] = '\0';
    struct frame frame = frame_at(address, text, NULL, 0, address);
    frame.function = function && *function ? demangle_symbol(function) : NULL;
    return frame;
}

static uint32_t number_caller(struct text_source *source, const char *caller)
{
    uint32_t number = GPOINTER_TO_UINT(g_hash_table_lookup(source->numbers, caller));
    if (number == 0 && source->frames->len + 1 < 1u << STACK_NUMBER_BITS) {
        struct frame frame = parse_caller(caller);
        g_array_append_val(source->frames, frame);
        number = source->frames->len;
        g_hash_table_insert(source->numbers, g_strdup(caller), GUINT_TO_POINTER(number));
    }
    return number;
}

static bool parse_hexadecimal(char **text, uint64_t *number)
{
    static const char null[] = " (nil)";
    if (g_str_has_prefix(*text, null)) {
        *text += strlen(null);
        *number = 0;
        return true;
    }
    if ((*text)[0] != ' ' || !g_ascii_isxdigit((*text)[1]))
        return false;
    *number = strtoull(*text, text, HEXADECIMAL);
    return true;
}

static bool parse_line(struct text_source *source, char *line, struct call_record *record)
{
    const char *caller = NULL;
    if (g_str_has_prefix(line, "@ ")) {
        char *end = g_strrstr(line, "] ");
        if (!end)
            return false;
        caller = line + strlen("@ ");
        end[1] = '\0';
        line = end + strlen("] ");
    }
    char sign = *line++;
    *record = (struct call_record){.is_release = sign == '-' || sign == '<', .time = source->lines};
    if (!sign || !strchr("+-<>!", sign) || !parse_hexadecimal(&line, &record->address))
        return false;
    if (record->is_release) {
        record->how = sign == '-' ? TRACE_FREE : TRACE_RESIZE;
    } else if (parse_hexadecimal(&line, &record->size)) {
        record->how = sign == '+' ? TRACE_MALLOC : TRACE_REALLOC;
        record->address = sign == '!' ? 0 : record->address;
        record->stack = caller ? number_caller(source, caller) : 0;
    } else {
        return false;
    }
    return line[strspn(line, " \r")] == '\0';
}

bool text_source_next(struct text_source *source, struct call_record *record)
{
    for (char *line; (line = next_line(source));) {
        source->lines++;
        if (line[0] == '=' || line[0] == '\0')
            continue;
        if (parse_line(source, line, record))
            return true;
        source->file->faults.damaged++;
    }
    return false;
}

const struct frame *text_source_frame(const struct text_source *source, uint32_t stack)
{
    return stack != 0 && stack <= source->frames->len
               ? &g_array_index(source->frames, struct frame, stack - 1)
               : NULL;
}
