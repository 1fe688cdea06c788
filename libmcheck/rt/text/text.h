/* Formatted text without malloc or stdio.  Text collects in the caller's buffer.  When that is full it goes
 * to `drain`, or is cut short if there is none. */
#pragma once

#include "libmcheck/rt/base.h"

#include <stdarg.h>

struct text {
    char *buffer;
    size_t capacity;
    size_t length;
    void (*drain)(void *context, const char *bytes, size_t size);
    void *context;
};

/* Text in an array, which keeps one byte for text_string's terminator. */
#define TEXT_IN(array) ((struct text){.buffer = (array), .capacity = sizeof(array) - 1})

/* The same, draining to a descriptor. */
#define TEXT_TO_DESCRIPTOR(array, descriptor)      \
    ((struct text){.buffer = (array),              \
                   .capacity = sizeof(array) - 1,  \
                   .drain = text_drain_descriptor, \
                   .context = (void *)(intptr_t)(descriptor)})

void text_drain_descriptor(void *descriptor, const char *bytes, size_t size);

void text_bytes(struct text *text, const char *bytes, size_t size);
void text_add(struct text *text, const char *string);

/* For text that is not ours: control characters and invalid UTF-8 become \xNN.  Stops at a NUL or `limit`. */
void text_escaped(struct text *text, const char *string, size_t limit);

/* printf's %d, %u, %x, %c, %s, %.*s and %%, with a width, the flags 0 and -, and the lengths l, ll and z. */
void text_format(struct text *text, const char *format, ...) __attribute__((format(printf, 2, 3)));
void text_vformat(struct text *text, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));

/* Sends what has collected to `drain`. */
void text_flush(struct text *text);

/* What has collected, as a string. */
const char *text_string(struct text *text);

void text_to_stderr(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* "" for one, and "s" for any other count. */
static inline const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}
