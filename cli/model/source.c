#include "cli/model/source.h"

#include <string.h>

enum { LONGEST_LINE = 160, LARGEST_FILE = 32 << 20 };

/* The line at `*cursor`, which moves past it. */
static char *take_line(const char **cursor, const char *end)
{
    const char *line = *cursor, *newline = memchr(line, '\n', (size_t)(end - line));
    size_t length = (size_t)((newline ? newline : end) - line);
    *cursor += length + (newline != NULL);
    return g_strstrip(g_strdelimit(g_strndup(line, MIN(length, LONGEST_LINE)), "\t", ' '));
}

/* Empty if the file is not here. */
static GPtrArray *read_lines(const char *path)
{
    GPtrArray *lines = g_ptr_array_new();
    g_autoptr(GMappedFile) file =
        g_file_test(path, G_FILE_TEST_IS_REGULAR) ? g_mapped_file_new(path, FALSE, NULL) : NULL;
    const char *cursor = file ? g_mapped_file_get_contents(file) : NULL;
    if (!cursor || g_mapped_file_get_length(file) > LARGEST_FILE)
        return lines;
    for (const char *end = cursor + g_mapped_file_get_length(file); cursor < end;) {
        g_autofree char *line = take_line(&cursor, end);
        g_ptr_array_add(lines, (void *)g_intern_string(line));
    }
    return lines;
}

/* NULL if the frame's line is not among them. */
static const GPtrArray *lines_around(const struct frame *frame)
{
    static GHashTable *files;
    if (!frame->file || !frame->line)
        return NULL;
    if (!files)
        files = g_hash_table_new(NULL, NULL);
    GPtrArray *lines = g_hash_table_lookup(files, frame->file);
    if (!lines)
        g_hash_table_insert(files, (void *)frame->file, lines = read_lines(frame->file));
    return frame->line <= lines->len ? lines : NULL;
}

const char *source_line(const struct frame *frame)
{
    const GPtrArray *lines = lines_around(frame);
    return lines ? lines->pdata[frame->line - 1] : NULL;
}

unsigned source_line_twins(const struct frame *frame)
{
    const GPtrArray *lines = lines_around(frame);
    unsigned twins = 0;
    for (unsigned i = 0; lines && i < frame->line - 1; i++)
        twins += lines->pdata[i] == lines->pdata[frame->line - 1];
    return twins;
}
