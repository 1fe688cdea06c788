/* Checks of memory and strings that libc itself touches.  Each holds a call only to the bytes that it must
 * touch: a search that succeeds, or a comparison that differs, before the end of the block is sound whatever
 * lies beyond.  Counts are of characters, and sizes of bytes. */
#pragma once

#include "libmcheck/interpose/bounds.h"
#include "libmcheck/interpose/string_table.h"

/* The bytes in a character. */
enum width { NARROW = 1, WIDE = sizeof(wchar_t) };

/* The bytes in `count` of what `pointer` points to. */
#define ITEMS(pointer, count) saturating_product(sizeof *(pointer), (size_t)(count))

HOT_INLINE bool both_hold(const void *a, const void *b, size_t size)
{
    return likely(size <= access_room(a)) && likely(size <= access_room(b));
}

HOT_INLINE bool copy_is_sound(const void *to, const void *from, size_t size)
{
    return likely((uintptr_t)to - (uintptr_t)from >= size) &&
           likely((uintptr_t)from - (uintptr_t)to >= size) && both_hold(to, from, size);
}

void check_move(struct string_call *call, void *to, const void *from, size_t size);
/* A move whose ranges may not overlap. */
void check_copy(struct string_call *call, void *to, const void *from, size_t size);
void check_comparison(struct string_call *call, const void *a, const void *b, size_t size);

/* For a string that has no end in the `room` bytes that its block has left. */
void report_unterminated(struct string_call *call, const void *string, size_t room);

/* memchr. */
HOT_INLINE void *find_byte(struct string_call *call, const void *start, int byte, size_t size)
{
    size_t room = access_room(start);
    void *found = libc.memchr(start, byte, min_size(room, size));
    if (likely(found || size <= room))
        return found;
    report_unterminated(call, start, room);
    return libc.memchr(start, byte, size);
}

/* How many of `size` bytes come up to and including the first `byte`. */
size_t bytes_through(struct string_call *call, const void *start, int byte, size_t size);

/* strnlen. */
HOT_INLINE size_t string_length(struct string_call *call, const char *string, size_t limit)
{
    size_t room = access_room(string);
    if (room < limit) {
        size_t length = libc.strnlen(string, room);
        if (likely(length < room))
            return length;
        report_unterminated(call, string, room);
    }
    return limit == SIZE_MAX ? libc.strlen(string) : libc.strnlen(string, limit);
}

/* The same check, which reads no string outside the heap, so that `string` may be any pointer. */
HOT_INLINE void check_string(struct string_call *call, const char *string, size_t limit)
{
    size_t room = access_room(string);
    if (room < limit && unlikely(libc.strnlen(string, room) == room))
        report_unterminated(call, string, room);
}

/* strncmp or strncasecmp, as `compare` is. */
HOT_INLINE int compare_strings(struct string_call *call, int (*compare)(const char *, const char *, size_t),
                               const char *a, const char *b, size_t limit)
{
    size_t room_a = access_room(a), room_b = access_room(b), room = min_size(room_a, room_b);
    int result = compare(a, b, min_size(room, limit));
    if (likely(result != 0 || limit <= room || libc.strnlen(a, room) < room))
        return result;
    report_unterminated(call, room_a == room ? a : b, room);
    return compare(a, b, limit);
}

void check_string_copy(struct string_call *call, void *to, const void *from, enum width width);
/* As by strncpy, strncat, and strlcpy to `to + used`. */
void check_padded_copy(struct string_call *call, void *to, const void *from, size_t count, enum width width);
void check_append(struct string_call *call, void *to, const void *from, size_t limit, enum width width);
void check_cut_copy(struct string_call *call, char *to, size_t used, const char *from, size_t size);

size_t wide_length(struct string_call *call, const wchar_t *string, size_t limit);
/* For a search that ends at `wanted`, at `end` or after `limit` characters. */
void check_wide_search(struct string_call *call, const wchar_t *string, wchar_t wanted, wchar_t end,
                       size_t limit);
void check_wide_comparison(struct string_call *call, const wchar_t *a, const wchar_t *b, size_t limit);

/* A stream that has been closed is a freed block. */
HOT_INLINE void check_stream(struct string_call *call, FILE *stream)
{
    if (!call->guards_only)
        check_read(call, stream, 1);
}

/* The rest are for after the call. */

/* Reports an overrun, unless libc ran into a guard page on the way, which has reported it already. */
void report_overrun(struct string_call *call, const void *start, size_t size, size_t room,
                    enum access access);

/* For a search that matched `length` bytes at `found`, or else has read the whole string. */
HOT_INLINE void check_search(struct string_call *call, const char *string, const char *found, size_t length)
{
    size_t room = access_room(string);
    if (room == SIZE_MAX)
        return;
    size_t size = found ? (size_t)(found - string) + length : libc.strnlen(string, room) + 1;
    if (unlikely(size > room))
        report_overrun(call, string, size, room, ACCESS_READ);
}

void check_written(struct string_call *call, void *to, size_t size);
/* `printed` and `line` are what snprintf and fgets returned. */
void check_printed(struct string_call *call, void *to, size_t limit, int printed, enum width width);
void check_line_read(struct string_call *call, void *line, int limit, enum width width);
