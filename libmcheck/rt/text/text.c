#include "libmcheck/rt/text/text.h"

#include "libmcheck/rt/os/os.h"

#include <string.h>
#include <unistd.h>

struct field {
    size_t width;
    char fill;
    bool left;
};

void text_drain_descriptor(void *descriptor, const char *bytes, size_t size)
{
    os_write_all((int)(intptr_t)descriptor, bytes, size);
}

void text_flush(struct text *text)
{
    if (text->drain && text->length > 0) {
        text->drain(text->context, text->buffer, text->length);
        text->length = 0;
    }
}

const char *text_string(struct text *text)
{
    text->buffer[text->length] = '\0';
    return text->buffer;
}

void text_bytes(struct text *text, const char *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        if (text->length == text->capacity)
            text_flush(text);
        if (text->length == text->capacity)
            return;
        text->buffer[text->length++] = bytes[i];
    }
}

void text_add(struct text *text, const char *string)
{
    text_bytes(text, string, strlen(string));
}

/* The length of the printable UTF-8 character at `bytes`, or 0. */
static size_t printable_length(const unsigned char *bytes, size_t limit)
{
    static const uint32_t least[] = {[2] = 0xa0, [3] = 0x800, [4] = 0x10000}; /* 0x80 to 0x9f are controls */
    if (bytes[0] < 0x80)
        return bytes[0] >= ' ' && bytes[0] != 0x7f;
    size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
    if (bytes[0] < 0xc0 || bytes[0] > 0xf4 || length > limit)
        return 0;
    uint32_t code = bytes[0] & (0x7fu >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3fu);
    }
    bool surrogate = code >= 0xd800 && code <= 0xdfff;
    return code >= least[length] && code <= 0x10ffff && !surrogate ? length : 0;
}

static void add_field(struct text *text, const char *bytes, size_t size, struct field field)
{
    if (field.left)
        text_bytes(text, bytes, size);
    for (size_t filled = size; filled < field.width; filled++)
        text_bytes(text, &field.fill, 1);
    if (!field.left)
        text_bytes(text, bytes, size);
}

static void add_number(struct text *text, uint64_t value, unsigned base, bool negative, struct field field)
{
    char digits[sizeof "-18446744073709551615"];
    size_t start = sizeof digits;
    do
        digits[--start] = "0123456789abcdef"[value % base];
    while ((value /= base) > 0);
    if (negative)
        digits[--start] = '-';
    add_field(text, digits + start, sizeof digits - start, field);
}

void text_escaped(struct text *text, const char *string, size_t limit)
{
    for (size_t at = 0; at < limit && string[at];) {
        size_t length = printable_length((const unsigned char *)string + at, limit - at);
        if (length > 0) {
            text_bytes(text, string + at, length);
            at += length;
        } else {
            text_add(text, "\\x");
            add_number(text, (unsigned char)string[at++], 16, false, (struct field){.width = 2, .fill = '0'});
        }
    }
}

static struct field parse_field(const char **format)
{
    struct field field = {.fill = **format == '0' ? '0' : ' ', .left = **format == '-'};
    *format += field.left;
    for (; **format >= '0' && **format <= '9'; ++*format)
        field.width = field.width * 10 + (size_t)(**format - '0');
    return field;
}

void text_vformat(struct text *text, const char *format, va_list arguments)
{
    for (; *format; format++) {
        if (*format != '%' || *++format == '%') {
            text_bytes(text, format, 1);
            continue;
        }
        struct field field = parse_field(&format);
        size_t limit = SIZE_MAX;
        if (*format == '.') {
            limit = (size_t)va_arg(arguments, int);
            format += strlen(".*");
        }
        bool wide = false;
        for (; *format == 'l' || *format == 'z'; format++)
            wide = true;

        if (*format == 's') {
            const char *string = va_arg(arguments, const char *);
            size_t length = 0;
            while (length < limit && string[length])
                length++;
            add_field(text, string, length, field);
        } else if (*format == 'c') {
            add_field(text, &(char){(char)va_arg(arguments, int)}, 1, field);
        } else if (*format == 'd') {
            long value = wide ? va_arg(arguments, long) : va_arg(arguments, int);
            add_number(text, value < 0 ? -(uint64_t)value : (uint64_t)value, 10, value < 0, field);
        } else {
            uint64_t value = wide ? va_arg(arguments, unsigned long) : va_arg(arguments, unsigned);
            add_number(text, value, *format == 'x' ? 16 : 10, false, field);
        }
    }
}

void text_format(struct text *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    text_vformat(text, format, arguments);
    va_end(arguments);
}

void text_to_stderr(const char *format, ...)
{
    char buffer[512];
    struct text text = TEXT_TO_DESCRIPTOR(buffer, STDERR_FILENO);
    va_list arguments;
    va_start(arguments, format);
    text_vformat(&text, format, arguments);
    va_end(arguments);
    text_flush(&text);
}
