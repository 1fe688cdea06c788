/* The checked versions.  Each holds a call only to the bytes that it must touch: a search that succeeds, or a
 * comparison that differs, before the end of the block is sound whatever lies beyond. */
#include "libmcheck/interpose/bounds.h"
#include "libmcheck/interpose/string_table.h"

#define THIS_CALL(name) (&(const struct string_call){name, CALLER()})

static void check_copy(const struct string_call *call, void *to, const void *from, size_t size)
{
    bounds_check(call, from, size, ACCESS_READ);
    bounds_check(call, to, size, ACCESS_WRITE);
}

static void report_read_past(const struct string_call *call, const void *start, size_t room)
{
    bounds_report(call, start, room + 1, room, ACCESS_READ);
}

/* strnlen, which reports if the block ends before the string does. */
HOT_INLINE size_t checked_length(const struct string_call *call, const char *string, size_t limit)
{
    size_t room = access_room(string);
    if (room < limit) {
        size_t length = libc.strnlen(string, room);
        if (likely(length < room))
            return length;
        report_read_past(call, string, room);
    }
    return limit == SIZE_MAX ? libc.strlen(string) : libc.strnlen(string, limit);
}

static void check_string_copy(const struct string_call *call, char *to, const char *from)
{
    bounds_check(call, to, checked_length(call, from, SIZE_MAX) + 1, ACCESS_WRITE);
}

static void check_padded_copy(const struct string_call *call, char *to, const char *from, size_t size)
{
    checked_length(call, from, size);
    bounds_check(call, to, size, ACCESS_WRITE);
}

static void check_append(const struct string_call *call, char *to, const char *from, size_t limit)
{
    bounds_check(call, to, checked_length(call, to, SIZE_MAX) + checked_length(call, from, limit) + 1,
                 ACCESS_WRITE);
}

typedef int comparison(const char *a, const char *b, size_t limit);

HOT_INLINE int checked_comparison(const struct string_call *call, comparison *compare, bool stops_at_nul,
                                  const char *a, const char *b, size_t limit)
{
    size_t room_a = access_room(a), room_b = access_room(b), room = min_size(room_a, room_b);
    int result = compare(a, b, min_size(room, limit));
    if (likely(result != 0 || limit <= room || (stops_at_nul && libc.strnlen(a, room) < room)))
        return result;
    report_read_past(call, room_a == room ? a : b, room);
    return compare(a, b, limit);
}

/* For a search that has read `string` up to and including offset `last`, or all of it if it found nothing. */
static void check_search(const struct string_call *call, const char *string, const char *last)
{
    if (last)
        bounds_check(call, string, (size_t)(last - string) + 1, ACCESS_READ);
    else
        checked_length(call, string, SIZE_MAX);
}

#define WITHOUT_BRACKETS(...) __VA_ARGS__

/* While `sound` holds, the function needs no frame and does not work out who is calling. */
#define CHECKED(type, name, shown_as, parameters, arguments, sound, check)                        \
    static NOINLINE type examine_##name(WITHOUT_BRACKETS parameters, struct return_point point)   \
    {                                                                                             \
        const struct string_call *call = &(const struct string_call){shown_as, CALLER_AT(point)}; \
        check;                                                                                    \
        return libc.name arguments;                                                               \
    }                                                                                             \
    static type checked_##name parameters                                                         \
    {                                                                                             \
        return likely(sound) ? libc.name arguments                                                \
                             : examine_##name(WITHOUT_BRACKETS arguments, RETURN_POINT());        \
    }

/* A function and its fortified twin, which libc then holds to the size that the compiler knew. */
#define WITH_TWIN(type, name, parameters, arguments, sound, check)                    \
    CHECKED(type, name, #name, parameters, arguments, sound, check)                   \
    CHECKED(type, __##name##_chk, #name, (WITHOUT_BRACKETS parameters, size_t known), \
            (WITHOUT_BRACKETS arguments, known), sound, check)

HOT_INLINE bool both_hold(const void *a, const void *b, size_t size)
{
    return likely(size <= access_room(a)) && likely(size <= access_room(b));
}

WITH_TWIN(void *, memcpy, (void *to, const void *from, size_t n), (to, from, n), both_hold(to, from, n),
          check_copy(call, to, from, n))
WITH_TWIN(void *, memmove, (void *to, const void *from, size_t n), (to, from, n), both_hold(to, from, n),
          check_copy(call, to, from, n))
WITH_TWIN(void *, mempcpy, (void *to, const void *from, size_t n), (to, from, n), both_hold(to, from, n),
          check_copy(call, to, from, n))
WITH_TWIN(void *, memset, (void *to, int c, size_t n), (to, c, n), n <= access_room(to),
          bounds_check(call, to, n, ACCESS_WRITE))
WITH_TWIN(char *, strcpy, (char *to, const char *from), (to, from), false, check_string_copy(call, to, from))
WITH_TWIN(char *, stpcpy, (char *to, const char *from), (to, from), false, check_string_copy(call, to, from))
WITH_TWIN(char *, strncpy, (char *to, const char *from, size_t n), (to, from, n), false,
          check_padded_copy(call, to, from, n))
WITH_TWIN(char *, stpncpy, (char *to, const char *from, size_t n), (to, from, n), false,
          check_padded_copy(call, to, from, n))
WITH_TWIN(char *, strcat, (char *to, const char *from), (to, from), false,
          check_append(call, to, from, SIZE_MAX))
WITH_TWIN(char *, strncat, (char *to, const char *from, size_t n), (to, from, n), false,
          check_append(call, to, from, n))

static int compare_memory(const char *a, const char *b, size_t size)
{
    return libc.memcmp(a, b, size);
}

static NOINLINE int examine_memcmp(const void *a, const void *b, size_t size, struct return_point point)
{
    return checked_comparison(&(struct string_call){"memcmp", CALLER_AT(point)}, compare_memory, false, a, b,
                              size);
}

static int checked_memcmp(const void *a, const void *b, size_t size)
{
    return both_hold(a, b, size) ? libc.memcmp(a, b, size) : examine_memcmp(a, b, size, RETURN_POINT());
}

static int checked_strcmp(const char *a, const char *b)
{
    return checked_comparison(THIS_CALL("strcmp"), libc.strncmp, true, a, b, SIZE_MAX);
}

static int checked_strncmp(const char *a, const char *b, size_t limit)
{
    return checked_comparison(THIS_CALL("strncmp"), libc.strncmp, true, a, b, limit);
}

static int checked_strcasecmp(const char *a, const char *b)
{
    return checked_comparison(THIS_CALL("strcasecmp"), libc.strncasecmp, true, a, b, SIZE_MAX);
}

static int checked_strncasecmp(const char *a, const char *b, size_t limit)
{
    return checked_comparison(THIS_CALL("strncasecmp"), libc.strncasecmp, true, a, b, limit);
}

static void *checked_memchr(const void *start, int byte, size_t size)
{
    size_t room = access_room(start);
    void *found = libc.memchr(start, byte, min_size(room, size));
    if (likely(found || size <= room))
        return found;
    report_read_past(THIS_CALL("memchr"), start, room);
    return libc.memchr(start, byte, size);
}

static size_t checked_strlen(const char *string)
{
    return checked_length(THIS_CALL("strlen"), string, SIZE_MAX);
}

static size_t checked_strnlen(const char *string, size_t limit)
{
    return checked_length(THIS_CALL("strnlen"), string, limit);
}

static char *checked_strdup(const char *string)
{
    checked_length(THIS_CALL("strdup"), string, SIZE_MAX);
    return libc.strdup(string);
}

static char *checked_strndup(const char *string, size_t limit)
{
    checked_length(THIS_CALL("strndup"), string, limit);
    return libc.strndup(string, limit);
}

static char *checked_strrchr(const char *string, int byte)
{
    checked_length(THIS_CALL("strrchr"), string, SIZE_MAX);
    return libc.strrchr(string, byte);
}

static char *checked_strchr(const char *string, int byte)
{
    char *found = libc.strchr(string, byte);
    check_search(THIS_CALL("strchr"), string, found);
    return found;
}

static char *checked_strstr(const char *string, const char *wanted)
{
    const struct string_call *call = THIS_CALL("strstr");
    size_t length = checked_length(call, wanted, SIZE_MAX);
    char *found = libc.strstr(string, wanted);
    if (length > 0)
        check_search(call, string, found ? found + length - 1 : NULL);
    return found;
}

static char *checked_strpbrk(const char *string, const char *set)
{
    const struct string_call *call = THIS_CALL("strpbrk");
    checked_length(call, set, SIZE_MAX);
    char *found = libc.strpbrk(string, set);
    check_search(call, string, found);
    return found;
}

static size_t checked_span(const struct string_call *call, size_t (*measure)(const char *, const char *),
                           const char *string, const char *set)
{
    checked_length(call, set, SIZE_MAX);
    size_t length = measure(string, set);
    check_search(call, string, string + length);
    return length;
}

static size_t checked_strspn(const char *string, const char *set)
{
    return checked_span(THIS_CALL("strspn"), libc.strspn, string, set);
}

static size_t checked_strcspn(const char *string, const char *set)
{
    return checked_span(THIS_CALL("strcspn"), libc.strcspn, string, set);
}

#define CHECKED_ENTRY(type, name, parameters, arguments) .name = checked_##name,
const struct string_functions checked_functions = {STRING_FUNCTIONS(CHECKED_ENTRY)};
