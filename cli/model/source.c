#include "cli/model/source.h"

#include <string.h>

enum { LONGEST_LINE = 160 };

static const char *read_line(const char *path, unsigned number)
{
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return NULL;
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, FALSE, NULL);
    const char *line = file ? g_mapped_file_get_contents(file) : NULL;
    if (!line)
        return NULL;
    const char *end = line + g_mapped_file_get_length(file);
    for (; line < end; number--) {
        const char *newline = memchr(line, '\n', (size_t)(end - line));
        size_t length = (size_t)((newline ? newline : end) - line);
        if (number == 1) {
            g_autofree char *text = g_strndup(line, MIN(length, LONGEST_LINE));
            return g_intern_string(g_strstrip(g_strdelimit(text, "\t", ' ')));
        }
        line += length + (newline != NULL);
    }
    return NULL;
}

const char *source_line(const struct frame *frame)
{
    static GHashTable *lines; /* "FILE:LINE" to the answer */
    if (!frame->file || !frame->line)
        return NULL;
    if (!lines)
        lines = g_hash_table_new(g_str_hash, g_str_equal);
    g_autofree char *key = g_strdup_printf("%s:%u", frame->file, frame->line);
    void *line;
    if (!g_hash_table_lookup_extended(lines, key, NULL, &line)) {
        line = (void *)read_line(frame->file, frame->line);
        g_hash_table_insert(lines, g_steal_pointer(&key), line);
    }
    return line;
}
