#include "cli/run/suppressions.h"

#include "cli/base/encoding.h"
#include "cli/base/path.h"
#include "cli/base/spelling.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NO_BREAK_SPACE "\xc2\xa0"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

GArray *suppressions_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(struct suppression));
}

static const char *parse_kind(const char *word, GError **error)
{
    const char *kinds[] = {[FINDING_KINDS - 1] = CRASH_KIND, HANG_KIND, "leak", "*", NULL};
    for (unsigned kind = FINDING_NONE + 1; kind < FINDING_KINDS; kind++)
        kinds[kind - 1] = finding_kind_name(kind);
    for (const char **kind = kinds; *kind; kind++)
        if (g_ascii_strcasecmp(word, *kind) == 0)
            return g_intern_string(strcmp(*kind, "leak") == 0 ? finding_kind_name(FINDING_LEAK) : *kind);

    const char *nearest = nearest_word(word, kinds);
    g_autofree char *all = g_strjoinv(", ", (char **)kinds);
    if (nearest)
        fail(error, "unknown kind '%.60s'; did you mean '%s'?", word, nearest);
    else
        fail(error, "unknown kind '%.60s'; the kinds are %s", word, all);
    return NULL;
}

/* A comment's "#" follows a space: C++ has names such as "{lambda()#1}". */
static void cut_comment(char *line)
{
    for (char *mark = line; (mark = strchr(mark, '#')); mark++) {
        if (mark == line || g_ascii_isspace(mark[-1])) {
            *mark = '\0';
            return;
        }
    }
}

static bool parse_line(GArray *list, const char *name, unsigned number, char *line, GError **error)
{
    g_strstrip(line);
    if (g_str_has_prefix(line, SUPPRESSIONS_HEADING) &&
        strtoul(line + strlen(SUPPRESSIONS_HEADING), NULL, 10) > SUPPRESSIONS_VERSION)
        return fail(error, "this file was written by a later release of heapward");
    cut_comment(line);
    if (!*line)
        return true;
    char *colon = strchr(line, ':');
    if (!colon)
        return fail(error, "expected KIND:PATTERN, as in 'leak:libfoo.so', but found '%.60s'", line);
    *colon = '\0';
    struct suppression entry = {g_intern_string(name), number, parse_kind(g_strstrip(line), error),
                                .pattern = g_intern_string(g_strstrip(colon + 1))};
    if (!entry.kind)
        return false;
    if (!*entry.pattern)
        return fail(error, "no pattern after '%s:'; write '*' to match everything", line);
    if (g_str_has_prefix(entry.pattern, FINGERPRINT_PREFIX))
        entry.fingerprint = g_intern_string(entry.pattern + strlen(FINGERPRINT_PREFIX));
    g_array_append_val(list, entry);
    return true;
}

/* Files get joined and pasted from web pages, so these may stand anywhere. */
static void blank_out(char *text, const char *invisible)
{
    for (char *found = text; (found = strstr(found, invisible));)
        memset(found, ' ', strlen(invisible));
}

bool suppressions_parse(GArray *list, const char *name, const char *bytes, size_t size, GError **error)
{
    if (size > SUPPRESSIONS_MAX_SIZE)
        return fail(error, "%s: too large for a list of suppressions", name);
    g_autofree char *text = encoding_decode(bytes, size, error);
    if (!text) {
        g_prefix_error(error, "%s: ", name);
        return false;
    }
    blank_out(text, NO_BREAK_SPACE);
    blank_out(text, BYTE_ORDER_MARK);
    char *rest = text;
    const char *line_end = strchr(text, '\n') ? "\n" : "\r";
    for (unsigned number = 1; rest; number++) {
        if (!parse_line(list, name, number, strsep(&rest, line_end), error)) {
            g_prefix_error(error, "%s:%u: ", name, number);
            return false;
        }
    }
    return true;
}

bool suppressions_load(GArray *list, const char *path, GError **error)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return fail_errno(error, "cannot read suppressions from %s", path);
    g_autofree char *bytes = g_malloc(SUPPRESSIONS_MAX_SIZE + 1);
    size_t size = fread(bytes, 1, SUPPRESSIONS_MAX_SIZE + 1, file);
    bool loaded = ferror(file) ? fail_errno(error, "cannot read suppressions from %s", path)
                               : suppressions_parse(list, path, bytes, size, error);
    fclose(file);
    return loaded;
}

bool suppression_matches(const char *pattern, const char *text)
{
    bool at_start = *pattern == '^';
    pattern += at_start;
    bool at_end = g_str_has_suffix(pattern, "$");
    const char *pattern_end = pattern + strlen(pattern) - at_end, *text_end = text + strlen(text);
    for (;; at_start = false) {
        const char *star = memchr(pattern, '*', (size_t)(pattern_end - pattern));
        size_t length = (size_t)((star ? star : pattern_end) - pattern), left = (size_t)(text_end - text);
        if (length > left)
            return false;
        const char *from = !star && at_end ? text_end - length : text;
        const char *found = memmem(from, (size_t)(text_end - from), pattern, length);
        if (!found || (at_start && found != text))
            return false;
        if (!star)
            return true;
        text = found + length;
        pattern = star + 1;
    }
}

/* An anchored pattern need not spell out the folder, which differs from one machine to the next. */
static bool matches_path(const char *pattern, const char *path)
{
    return path && (suppression_matches(pattern, path) || suppression_matches(pattern, path_last_part(path)));
}

static bool matches_stack(const char *pattern, const struct call_stack *stack)
{
    for (size_t i = 0; i < stack->count; i++) {
        const struct frame *frame = &stack->frames[i];
        if ((frame->function && suppression_matches(pattern, frame->function)) ||
            matches_path(pattern, frame->file) || matches_path(pattern, frame->module))
            return true;
    }
    return false;
}

static bool matches_finding(const struct suppression *entry, const struct resolved_finding *finding)
{
    if (strcmp(entry->kind, "*") != 0 && strcmp(entry->kind, resolved_finding_kind(finding)) != 0)
        return false;
    if (entry->fingerprint)
        return entry->fingerprint == finding->fingerprint;
    /* Not the neighbour's stacks, nor that of a call which merely came upon the damage. */
    const struct call_stack *found =
        finding->reaction != REACTION_NONE ? &finding->stack : resolved_finding_main_stack(finding);
    return strcmp(entry->pattern, "*") == 0 || matches_stack(entry->pattern, found) ||
           matches_stack(entry->pattern, &finding->block.allocated_at) ||
           matches_stack(entry->pattern, &finding->block.freed_at) ||
           matches_stack(entry->pattern, &finding->failed_at);
}

bool suppressions_cover(GArray *list, const struct resolved_finding *finding)
{
    bool covered = false;
    for (unsigned i = 0; i < list->len; i++) {
        struct suppression *entry = &g_array_index(list, struct suppression, i);
        if ((!covered || !entry->used) && matches_finding(entry, finding))
            covered = entry->used = true;
    }
    return covered;
}
