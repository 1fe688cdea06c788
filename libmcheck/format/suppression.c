#include "libmcheck/format/suppression.h"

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

const char *suppression_kind_name(unsigned kind)
{
    return kind == SUPPRESS_ANY ? "*" : finding_kind_name(kind);
}

static unsigned parse_kind(const char *word, struct text *error)
{
    if (is_word(word, "leak"))
        return FINDING_LEAK;
    for (unsigned kind = FINDING_NONE + 1; kind <= SUPPRESS_ANY; kind++)
        if (is_word(word, suppression_kind_name(kind)))
            return kind;
    text_add(error, "unknown kind '");
    text_escaped(error, word, LONGEST_SHOWN);
    text_add(error, "'; the kinds are leak");
    for (unsigned kind = FINDING_NONE + 1; kind <= SUPPRESS_ANY; kind++)
        text_format(error, ", %s", suppression_kind_name(kind));
    return FINDING_NONE;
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

/* Leaves `rule->kind` 0 for a line that holds no rule. */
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

static bool holds_only(const char *line, const char *end, char brace)
{
    unsigned braces = 0;
    for (; line < end && (*line == brace || is_space(*line)); line++)
        braces += *line == brace;
    return line == end && braces == 1;
}

bool suppression_parse(char *text, size_t size, suppression_visitor *visit, void *context, struct text *error)
{
    char *end = text + size, *line_end;
    /* Files get joined, or pasted from web pages, so byte order marks and no-break spaces may be anywhere. */
    blank_out(text, end, "\xef\xbb\xbf");
    blank_out(text, end, "\xc2\xa0");
    const char *line_break = find(text, end, "\n", 1) ? "\n" : "\r";
    char buffer[512];
    struct text problem = TEXT_IN(buffer);
    struct suppression_rule rule = {0};
    for (unsigned number = 1; text < end && problem.length == 0; number++, text = line_end + 1) {
        line_end = find(text, end, line_break, 1);
        line_end = line_end ? line_end : end;
        if (rule.kind == SUPPRESS_VALGRIND) {
            if (!holds_only(text, line_end, '}'))
                continue;
            *text = '\0';
        } else if (holds_only(text, line_end, '{')) {
            rule = (struct suppression_rule){number, SUPPRESS_VALGRIND, line_end + 1};
            continue;
        } else {
            rule.line = number;
            if (!parse_line(text, line_end, &rule, &problem))
                continue;
        }
        if (rule.kind != FINDING_NONE)
            visit(&rule, context);
        rule.kind = FINDING_NONE;
    }
    if (rule.kind == SUPPRESS_VALGRIND)
        text_add(&problem, "this '{' has no '}' on a line of its own");
    if (problem.length > 0)
        text_format(error, "%u: %s", rule.line, text_string(&problem));
    return problem.length == 0;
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
