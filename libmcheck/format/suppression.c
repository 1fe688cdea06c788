#include "libmcheck/format/suppression.h"

#include "libmcheck/format/describe.h"
#include "libmcheck/rt/text/option.h"

#include <string.h>

enum { LONGEST_SHOWN = 60 };

/* libc's memmem is not among the functions that the library may call.  NULL if `part` is not there. */
static char *find(const char *from, const char *end, const char *part, size_t length)
{
    for (; (size_t)(end - from) >= length; from++)
        if (length == 0 || (*from == *part && memcmp(from, part, length) == 0))
            return (char *)from;
    return NULL;
}

static bool is_space(char c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

/* Makes a string of what lies between the spaces at both ends. */
static char *trim(char *start, char *end)
{
    while (start < end && is_space(*start))
        start++;
    while (start < end && is_space(end[-1]))
        end--;
    *end = '\0';
    return start;
}

static bool is_word(const char *typed, const char *word)
{
    for (; *word; typed++, word++)
        if (*typed != *word && !(*typed >= 'A' && *typed <= 'Z' && *typed - 'A' + 'a' == *word))
            return false;
    return *typed == '\0';
}

/* NULL after the last. */
static const char *kind_at(unsigned index)
{
    return index + 1 < ALL_FINDING_KINDS    ? finding_kind_name(index + 1)
           : index + 1 == ALL_FINDING_KINDS ? "*"
                                            : NULL;
}

static const char *parse_kind(const char *word, struct text *error)
{
    if (is_word(word, "leak"))
        return finding_kind_name(FINDING_LEAK);
    for (unsigned i = 0; kind_at(i); i++)
        if (is_word(word, kind_at(i)))
            return kind_at(i);
    text_add(error, "unknown kind '");
    text_escaped(error, word, LONGEST_SHOWN);
    text_add(error, "'; the kinds are leak");
    for (unsigned i = 0; kind_at(i); i++)
        text_format(error, ", %s", kind_at(i));
    return NULL;
}

static bool names_later_version(const char *line)
{
    size_t length = strlen(line), heading = strlen(SUPPRESSIONS_HEADING);
    uint64_t version;
    return length > heading && memcmp(line, SUPPRESSIONS_HEADING, heading) == 0 &&
           parse_number(line + heading, length - heading, &version) && version > SUPPRESSIONS_VERSION;
}

/* A comment's "#" follows a space: C++ has names such as "{lambda()#1}". */
static char *end_before_comment(char *line)
{
    char *end = line;
    while (*end && !(*end == '#' && (end == line || is_space(end[-1]))))
        end++;
    return end;
}

/* Leaves `rule->kind` NULL for a line that holds no rule. */
static bool parse_line(char *line, char *end, struct suppression_rule *rule, struct text *error)
{
    if (find(line, end, "", 1)) {
        text_add(error, "this is not UTF-8 text");
        return false;
    }
    line = trim(line, end);
    if (names_later_version(line)) {
        text_add(error, "this file was written by a later release of heapward");
        return false;
    }
    end = end_before_comment(line);
    if (end == line)
        return true;
    char *colon = find(line, end, ":", 1);
    if (!colon) {
        text_add(error, "expected KIND:PATTERN, as in 'leak:libfoo.so', but found '");
        text_escaped(error, line, LONGEST_SHOWN);
        text_add(error, "'");
        return false;
    }
    rule->pattern = trim(colon + 1, end);
    rule->kind = parse_kind(trim(line, colon), error);
    if (rule->kind && !*rule->pattern)
        text_add(error, "no pattern after the colon; write '*' to match everything");
    return rule->kind && *rule->pattern;
}

static void blank_out(char *text, const char *end, const char *invisible)
{
    while ((text = find(text, end, invisible, strlen(invisible))))
        memset(text, ' ', strlen(invisible));
}

bool suppression_parse(char *text, size_t size, suppression_visitor *visit, void *context, struct text *error)
{
    char *end = text + size;
    /* Files get joined, and pasted from web pages: byte order marks and no-break spaces may stand anywhere.
     */
    blank_out(text, end, "\xef\xbb\xbf");
    blank_out(text, end, "\xc2\xa0");
    const char *line_break = find(text, end, "\n", 1) ? "\n" : "\r";
    for (unsigned number = 1; text < end; number++) {
        char *line_end = find(text, end, line_break, 1);
        line_end = line_end ? line_end : end;
        char buffer[512];
        struct text problem = TEXT_IN(buffer);
        struct suppression_rule rule = {.line = number};
        if (!parse_line(text, line_end, &rule, &problem)) {
            text_format(error, "%u: %s", number, text_string(&problem));
            return false;
        }
        if (rule.kind)
            visit(&rule, context);
        text = line_end + 1;
    }
    return true;
}

bool suppression_has_kind(const struct suppression_rule *rule, const char *kind)
{
    return is_word(rule->kind, "*") || is_word(rule->kind, kind);
}

bool suppression_matches(const char *pattern, const char *name)
{
    bool at_start = *pattern == '^';
    pattern += at_start;
    const char *pattern_end = pattern + strlen(pattern), *name_end = name + strlen(name);
    bool at_end = pattern_end > pattern && pattern_end[-1] == '$';
    for (pattern_end -= at_end;; at_start = false) {
        const char *star = find(pattern, pattern_end, "*", 1);
        size_t length = (size_t)((star ? star : pattern_end) - pattern);
        if (length > (size_t)(name_end - name))
            return false;
        const char *found = find(!star && at_end ? name_end - length : name, name_end, pattern, length);
        if (!found || (at_start && found != name))
            return false;
        if (!star)
            return true;
        name = found + length;
        pattern = star + 1;
    }
}

bool suppression_matches_path(const char *pattern, const char *path)
{
    const char *name = path + strlen(path);
    while (name > path && name[-1] != '/')
        name--;
    return suppression_matches(pattern, path) || suppression_matches(pattern, name);
}
