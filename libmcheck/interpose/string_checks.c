#include "libmcheck/interpose/string_checks.h"

#include "libmcheck/interpose/overlap_checks.h"

void check_move(struct string_call *call, void *to, const void *from, size_t size)
{
    check_read(call, from, size);
    check_write(call, to, size);
}

void check_copy(struct string_call *call, void *to, const void *from, size_t size)
{
    check_move(call, to, from, size);
    check_overlap(call, to, size, from, size);
}

void check_comparison(struct string_call *call, const void *a, const void *b, size_t size)
{
    size_t room_a = access_room(a), room = min_size(room_a, access_room(b));
    if (size > room && libc.memcmp(a, b, room) == 0)
        bounds_report(call, room_a == room ? a : b, size, room, ACCESS_READ);
}

COLD void report_unterminated(struct string_call *call, const void *string, size_t room)
{
    /* The reader goes on through the block's padding, which may end at a guard page. */
    uintptr_t end = (uintptr_t)string + room;
    size_t padding = room > 0 ? align_up(end, os_page_size()) - end : 0;
    bounds_report(call, string, room + libc.strnlen((const char *)end, padding) + 1, room, ACCESS_READ);
}

size_t bytes_through(struct string_call *call, const void *start, int byte, size_t size)
{
    const char *found = find_byte(call, start, byte, size);
    return found ? (size_t)(found - (const char *)start) + 1 : size;
}

size_t wide_length(struct string_call *call, const wchar_t *string, size_t limit)
{
    check_wide_search(call, string, 0, 0, limit);
    return limit == SIZE_MAX ? libc.wcslen(string) : libc.wcsnlen(string, limit);
}

void check_wide_search(struct string_call *call, const wchar_t *string, wchar_t wanted, wchar_t end,
                       size_t limit)
{
    size_t room = access_room(string), count = room / WIDE;
    if (room == SIZE_MAX || count >= limit)
        return;
    for (size_t i = 0; i < count; i++)
        if (string[i] == wanted || string[i] == end)
            return;
    bounds_report(call, string, (count + 1) * WIDE, room, ACCESS_READ);
}

void check_wide_comparison(struct string_call *call, const wchar_t *a, const wchar_t *b, size_t limit)
{
    size_t room_a = access_room(a), room = min_size(room_a, access_room(b)), count = room / WIDE;
    if (room != SIZE_MAX && count < limit && libc.wcsncmp(a, b, count) == 0 &&
        libc.wcsnlen(a, count) == count)
        bounds_report(call, room_a == room ? a : b, (count + 1) * WIDE, room, ACCESS_READ);
}

HOT_INLINE size_t length_of(struct string_call *call, const void *string, size_t limit, enum width width)
{
    return width == NARROW ? string_length(call, string, limit) : wide_length(call, string, limit);
}

void check_string_copy(struct string_call *call, void *to, const void *from, enum width width)
{
    size_t size = (length_of(call, from, SIZE_MAX, width) + 1) * width;
    check_write(call, to, size);
    check_overlap(call, to, size, from, size);
}

void check_padded_copy(struct string_call *call, void *to, const void *from, size_t count, enum width width)
{
    size_t read = min_size(length_of(call, from, count, width) + 1, count);
    check_write(call, to, saturating_product(count, width));
    check_overlap(call, to, saturating_product(count, width), from, read * width);
}

void check_append(struct string_call *call, void *to, const void *from, size_t limit, enum width width)
{
    size_t used = length_of(call, to, SIZE_MAX, width) * width, added = length_of(call, from, limit, width);
    check_write(call, to, used + (added + 1) * width);
    if (to != from)
        check_overlap(call, (char *)to + used, (added + 1) * width, from, min_size(added + 1, limit) * width);
}

void check_cut_copy(struct string_call *call, char *to, size_t used, const char *from, size_t size)
{
    size_t copied = min_size(string_length(call, from, SIZE_MAX) + 1, size - used);
    check_write(call, to, used + copied);
    if (to != from)
        check_overlap(call, to + used, copied, from, copied);
}

COLD void report_overrun(struct string_call *call, const void *start, size_t size, size_t room,
                         enum access access)
{
    const struct span *span = page_map_find(start);
    if (span && !(span->flags & SPAN_LIFTED))
        bounds_report(call, start, size, room, access);
}

void check_written(struct string_call *call, void *to, size_t size)
{
    size_t room = access_room(to);
    if (unlikely(size > room))
        report_overrun(call, to, size, room, ACCESS_WRITE);
}

void check_printed(struct string_call *call, void *to, size_t limit, int printed, enum width width)
{
    if (printed >= 0)
        check_written(call, to, min_size((size_t)printed + 1, limit) * width);
}

void check_line_read(struct string_call *call, void *line, int limit, enum width width)
{
    if (line && (size_t)limit * width > access_room(line))
        check_written(call, line, ((width == NARROW ? libc.strlen(line) : libc.wcslen(line)) + 1) * width);
}
