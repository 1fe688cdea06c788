#include "libmcheck/rt/text/option.h"

#include <string.h>

/* A piece of the input. */
struct word {
    const char *start;
    size_t length;
};

enum { LONGEST_COMPARED = 40, LONGEST_SHOWN = 80 };

static const char *const flag_words[] = {"0", "1", "false", "true", "no", "yes", "off", "on", NULL};

static bool is_separator(char c)
{
    return c == ':' || c == ',' || c == ' ' || (c >= '\t' && c <= '\r');
}

static bool word_is(struct word word, const char *string)
{
    return strlen(string) == word.length && memcmp(word.start, string, word.length) == 0;
}

static size_t edit_distance(struct word word, const char *name)
{
    size_t length = min_size(word.length, LONGEST_COMPARED);
    size_t row[LONGEST_COMPARED + 1];
    for (size_t i = 0; i <= length; i++)
        row[i] = i;
    for (; *name; name++) {
        size_t diagonal = row[0]++;
        for (size_t i = 1; i <= length; i++) {
            size_t replaced = diagonal + (word.start[i - 1] != *name);
            diagonal = row[i];
            row[i] = min_size(replaced, min_size(row[i], row[i - 1]) + 1);
        }
    }
    return row[length];
}

static const char *nearer(struct word word, const char *best, const char *candidate)
{
    return !best || edit_distance(word, candidate) < edit_distance(word, best) ? candidate : best;
}

static void add_quoted(struct text *text, struct word word)
{
    text_add(text, "'");
    text_escaped(text, word.start, min_size(word.length, LONGEST_SHOWN));
    text_add(text, word.length > LONGEST_SHOWN ? "...'" : "'");
}

static unsigned digit_value(char c)
{
    if (c >= '0' && c <= '9')
        return (unsigned)(c - '0');
    char lower = (char)(c | ('a' - 'A'));
    return lower >= 'a' && lower <= 'f' ? (unsigned)(lower - 'a') + 10 : 16;
}

bool parse_number(const char *digits, size_t length, uint64_t *number)
{
    bool hex = length > 2 && digits[0] == '0' && (digits[1] == 'x' || digits[1] == 'X');
    unsigned base = hex ? 16 : 10;
    uint64_t value = 0;
    for (size_t i = hex ? 2 : 0; i < length; i++) {
        unsigned digit = digit_value(digits[i]);
        if (digit >= base || __builtin_mul_overflow(value, base, &value) ||
            __builtin_add_overflow(value, digit, &value))
            return false;
    }
    *number = value;
    return length > 0;
}

static bool find_choice(const char *const *choices, struct word word, uint64_t *index)
{
    for (*index = 0; choices[*index]; ++*index)
        if (word_is(word, choices[*index]))
            return true;
    return false;
}

static bool store(const struct option_spec *spec, struct word value, void *values)
{
    char *field = (char *)values + spec->offset;
    uint64_t number = 0;
    switch (spec->type) {
    case OPTION_TEXT:
        if (value.length >= spec->most)
            return false;
        memcpy(field, value.start, value.length);
        field[value.length] = '\0';
        return true;
    case OPTION_NUMBER:
        if (!parse_number(value.start, value.length, &number) || number < spec->least || number > spec->most)
            return false;
        break;
    case OPTION_FLAG:
        if (!find_choice(flag_words, value, &number))
            return false;
        number %= 2;
        break;
    case OPTION_CHOICE:
        if (!find_choice(spec->choices, value, &number))
            return false;
        break;
    }
    memcpy(field, &number, sizeof number);
    return true;
}

static void describe_bad_value(const struct option_spec *spec, struct word value, struct text *error)
{
    text_add(error, "bad value ");
    add_quoted(error, value);
    text_format(error, " for '%s'; ", spec->name);
    if (spec->type == OPTION_TEXT) {
        text_format(error, "it may have at most %lu bytes", spec->most - 1);
    } else if (spec->type == OPTION_NUMBER) {
        text_format(error, "expected a number from %lu to %lu", spec->least, spec->most);
    } else if (spec->type == OPTION_FLAG) {
        text_add(error, "expected 0 or 1");
    } else {
        const char *nearest = NULL;
        text_add(error, "expected ");
        for (const char *const *choice = spec->choices; *choice; choice++) {
            text_format(error, "%s%s", !nearest ? "" : choice[1] ? ", " : " or ", *choice);
            nearest = nearer(value, nearest, *choice);
        }
        text_format(error, ": did you mean '%s'?", nearest);
    }
}

static const struct option_spec *find_spec(const struct option_table *table, struct word name,
                                           struct text *error)
{
    for (size_t i = 0; i < table->count; i++)
        if (word_is(name, table->specs[i].name))
            return &table->specs[i];
    const char *nearest = NULL;
    for (size_t i = 0; i < table->count; i++)
        nearest = nearer(name, nearest, table->specs[i].name);
    text_add(error, "unknown option ");
    add_quoted(error, name);
    text_format(error, "; did you mean '%s'?", nearest);
    return NULL;
}

/* Takes the value at `*input`.  False if its quote is not closed. */
static bool take_value(const char **input, struct word *value)
{
    char quote = **input == '"' || **input == '\'' ? *(*input)++ : '\0';
    value->start = *input;
    while (**input && (quote ? **input != quote : !is_separator(**input)))
        ++*input;
    value->length = (size_t)(*input - value->start);
    if (!quote)
        return true;
    return **input && *(*input)++ == quote;
}

bool options_parse(const struct option_table *table, const char *input, void *values, struct text *error)
{
    for (;;) {
        while (is_separator(*input))
            input++;
        if (!*input)
            return true;

        struct word name = {input, 0};
        while (*input && *input != '=' && !is_separator(*input))
            input++;
        name.length = (size_t)(input - name.start);
        const struct option_spec *spec = find_spec(table, name, error);
        if (!spec)
            return false;
        if (*input++ != '=') {
            text_format(error, "'%s' needs a value, as in %s=VALUE", spec->name, spec->name);
            return false;
        }

        struct word value;
        if (!take_value(&input, &value)) {
            text_format(error, "the value of '%s' has no closing quote", spec->name);
            return false;
        }
        if (!store(spec, value, values)) {
            describe_bad_value(spec, value, error);
            return false;
        }
    }
}

void options_print(const struct option_table *table, const void *values, struct text *text)
{
    for (const struct option_spec *spec = table->specs; spec < table->specs + table->count; spec++) {
        const char *field = (const char *)values + spec->offset;
        uint64_t number = OPTION_UNSET;
        text_format(text, "  %s=", spec->name);
        if (spec->type == OPTION_TEXT)
            text_escaped(text, field, spec->most);
        else
            memcpy(&number, field, sizeof number);
        if (number != OPTION_UNSET && spec->type == OPTION_CHOICE)
            text_add(text, spec->choices[number]);
        else if (number != OPTION_UNSET)
            text_format(text, "%lu", number);
        text_format(text, "\n      %s\n", spec->help);
    }
}
