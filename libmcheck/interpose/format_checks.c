#include "libmcheck/interpose/format_checks.h"

#include <limits.h>

/* Arguments past this many go unchecked. */
enum { MOST_ARGUMENTS = 64 };

/* How an argument is passed.  Integers and pointers all take one word. */
enum passing { UNKNOWN, AS_WORD, AS_DOUBLE, AS_LONG_DOUBLE };

struct parser {
    const char *next;
    enum width width;
    unsigned taken;                      /* arguments so far, by conversions that give no position */
    uint8_t passing[MOST_ARGUMENTS + 1]; /* by position, from 1 */
};

struct conversion {
    unsigned letter;
    unsigned argument, precision_argument; /* positions, or 0 */
    size_t precision;                      /* SIZE_MAX for none */
    size_t integer_size;                   /* as its modifiers say */
};

static bool redefined[UCHAR_MAX + 1];

void format_note_redefined(int letter)
{
    redefined[(unsigned char)letter] = true;
}

HOT_INLINE unsigned peek(const struct parser *parser)
{
    return parser->width == NARROW ? (unsigned char)*parser->next : (unsigned)*(const wchar_t *)parser->next;
}

HOT_INLINE bool skip(struct parser *parser, char wanted)
{
    bool matches = peek(parser) == (unsigned)wanted;
    parser->next += matches ? parser->width : 0;
    return matches;
}

HOT_INLINE size_t read_number(struct parser *parser)
{
    size_t number = 0;
    for (; peek(parser) - '0' < 10; parser->next += parser->width)
        number = min_size(number * 10 + peek(parser) - '0', INT_MAX);
    return number;
}

/* Reads "N$", or nothing and returns 0. */
HOT_INLINE unsigned read_position(struct parser *parser)
{
    const char *start = parser->next;
    size_t position = read_number(parser);
    if (position > 0 && skip(parser, '$'))
        return (unsigned)position;
    parser->next = start;
    return 0;
}

HOT_INLINE unsigned take(struct parser *parser, unsigned position, enum passing passing)
{
    position = position ?: ++parser->taken;
    if (position <= MOST_ARGUMENTS)
        parser->passing[position] = (uint8_t)passing;
    return position;
}

HOT_INLINE void skip_flags(struct parser *parser)
{
    while (skip(parser, '-') || skip(parser, '0') || skip(parser, '+') || skip(parser, ' ') ||
           skip(parser, '#') || skip(parser, '\'') || skip(parser, 'I'))
        continue;
}

/* "ll", "q" and "L" are all one to glibc, and are given this size. */
enum { LONG_LONG = sizeof(long) + 1 };

HOT_INLINE size_t read_modifiers(struct parser *parser)
{
    if (skip(parser, 'l'))
        return skip(parser, 'l') ? LONG_LONG : sizeof(long);
    if (skip(parser, 'h'))
        return skip(parser, 'h') ? sizeof(char) : sizeof(short);
    if (skip(parser, 'z') || skip(parser, 'j') || skip(parser, 't') || skip(parser, 'Z'))
        return sizeof(long);
    return skip(parser, 'L') || skip(parser, 'q') ? LONG_LONG : sizeof(int);
}

/* False at the end of the format, or of what can be understood of it. */
static bool read_conversion(struct parser *parser, struct conversion *conversion)
{
    for (; !skip(parser, '%'); parser->next += parser->width)
        if (peek(parser) == 0)
            return false;
    *conversion = (struct conversion){.precision = SIZE_MAX};
    unsigned position = read_position(parser);
    skip_flags(parser);
    if (skip(parser, '*'))
        take(parser, read_position(parser), AS_WORD);
    read_number(parser);
    if (skip(parser, '.')) {
        if (skip(parser, '*'))
            conversion->precision_argument = take(parser, read_position(parser), AS_WORD);
        else
            conversion->precision = read_number(parser);
    }
    conversion->integer_size = read_modifiers(parser);
    conversion->letter = peek(parser);
    parser->next += parser->width;
    if (conversion->letter > UCHAR_MAX || redefined[conversion->letter])
        return false;
    /* clang-format off */
    switch (conversion->letter) {
    case 'd': case 'i': case 'o': case 'u': case 'x': case 'X': case 'b': case 'B':
    case 'c': case 'C': case 's': case 'S': case 'p': case 'n':
        conversion->argument = take(parser, position, AS_WORD);
        return true;
    case 'a': case 'A': case 'e': case 'E': case 'f': case 'F': case 'g': case 'G':
        take(parser, position, conversion->integer_size == LONG_LONG ? AS_LONG_DOUBLE : AS_DOUBLE);
        return true;
    default:
        return conversion->letter == '%' || conversion->letter == 'm';
    }
    /* clang-format on */
}

/* Fetches arguments up to the first whose type is unknown, and returns how many. */
static unsigned fetch(const struct parser *parser, unsigned wanted, va_list arguments, void **words)
{
    va_list rest;
    va_copy(rest, arguments);
    unsigned count = 0;
    while (count < min_size(wanted, MOST_ARGUMENTS) && parser->passing[count + 1] != UNKNOWN) {
        words[++count] = NULL;
        if (parser->passing[count] == AS_WORD)
            words[count] = va_arg(rest, void *);
        else if (parser->passing[count] == AS_DOUBLE)
            (void)va_arg(rest, double); /* NOLINT(bugprone-branch-clone): the types differ */
        else
            (void)va_arg(rest, long double);
    }
    va_end(rest);
    return count;
}

/* In a narrow format the precision of %ls counts bytes of output, of which a character may make several. */
static size_t fewest_characters(const wchar_t *string, size_t bytes)
{
    size_t room = access_room(string), count = 0;
    if (bytes == SIZE_MAX || room == SIZE_MAX)
        return bytes;
    for (; bytes > 0 && count < room / WIDE; count++)
        bytes = excess_over(bytes, (uint32_t)string[count] <= SCHAR_MAX ? 1 : MB_LEN_MAX);
    return count + (bytes > 0);
}

static void check_conversion(struct string_call *call, const struct conversion *conversion, enum width width,
                             void *const *words)
{
    void *pointer = words[conversion->argument];
    size_t limit = conversion->precision;
    if (conversion->precision_argument) {
        int precision = (int)(intptr_t)words[conversion->precision_argument];
        limit = precision < 0 ? SIZE_MAX : (size_t)precision;
    }
    if (conversion->letter == 'n')
        check_write(call, pointer, min_size(conversion->integer_size, sizeof(long)));
    else if (conversion->letter == 'S' || conversion->integer_size > sizeof(int))
        check_wide_search(call, pointer, 0, 0, width == WIDE ? limit : fewest_characters(pointer, limit));
    else
        check_string(call, pointer, limit);
}

void check_format(struct string_call *call, const void *format, enum width width, va_list arguments)
{
    enum { MOST_POINTERS = 24 };
    struct conversion pointers[MOST_POINTERS];
    struct parser parser = {.next = format, .width = width};
    unsigned count = 0, last = 0;
    if (width == NARROW)
        check_string(call, format, SIZE_MAX);
    else
        check_wide_search(call, format, 0, 0, SIZE_MAX);
    if (!format || call->settled)
        return;
    /* An argument can be fetched only once the types of all before it are known, and "%2$s" may come first.
     */
    while (count < MOST_POINTERS && read_conversion(&parser, &pointers[count])) {
        const struct conversion *conversion = &pointers[count];
        if (conversion->letter == 's' || conversion->letter == 'S' || conversion->letter == 'n') {
            last = (unsigned)max_size(last, max_size(conversion->argument, conversion->precision_argument));
            count++;
        }
    }
    void *words[MOST_ARGUMENTS + 1];
    unsigned fetched = fetch(&parser, last, arguments, words);
    for (unsigned i = 0; i < count; i++)
        if (pointers[i].argument <= fetched && pointers[i].precision_argument <= fetched)
            check_conversion(call, &pointers[i], width, words);
}
