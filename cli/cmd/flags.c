#include "cli/cmd/flags.h"

#include <inttypes.h>
#include <string.h>

#include "cli/base/units.h"

bool parse_choice(const char *what, const char *text, const char *const *names, unsigned count,
                  unsigned *index, GError **error)
{
    if (!text)
        return true;
    g_autoptr(GString) choices = g_string_new(NULL);
    for (unsigned i = 0; i < count; i++) {
        if (g_str_equal(text, names[i])) {
            *index = i;
            return true;
        }
        g_string_append_printf(choices, "%s%s", i == 0 ? "" : i + 1 < count ? ", " : " or ", names[i]);
    }
    return fail(error, "unknown %s '%s'; use %s", what, text, choices->str);
}

bool parse_format(const char *text, enum format last, enum format *format, GError **error)
{
    static const char *const names[] = {"text", "json", "folded", "pprof", "mtrace"};
    return parse_choice("format", text, names, last + 1, format, error);
}

bool parse_count(const char *flag, const char *text, uint64_t least, uint64_t most, uint64_t *count,
                 GError **error)
{
    guint64 number;
    if (!text)
        return true;
    if (!g_ascii_string_to_unsigned(text, DECIMAL, least, most, &number, NULL))
        return fail(error, "--%s takes a number from %" PRIu64 " to %" PRIu64 ", not '%s'", flag, least, most,
                    text);
    *count = number;
    return true;
}

bool parse_limit(const char *text, size_t *limit, GError **error)
{
    return parse_count("limit", text, 0, G_MAXINT, limit, error);
}

bool parse_size(const char *flag, const char *text, uint64_t *size, GError **error)
{
    enum { BITS_A_UNIT = 10 };
    static const char units[] = "KMG";
    if (!text)
        return true;
    size_t digits = strspn(text, G_CSET_DIGITS);
    const char *unit =
        text[digits] && !text[digits + 1] ? strchr(units, g_ascii_toupper(text[digits])) : NULL;
    unsigned shift = unit ? BITS_A_UNIT * (unsigned)(unit - units + 1) : 0;
    g_autofree char *number = unit ? g_strndup(text, digits) : g_strdup(text);
    if (!parse_count(flag, number, 0, UINT64_MAX >> shift, size, NULL))
        return fail(error, "--%s takes a size such as 48, 4K or 1M, not '%s'", flag, text);
    *size <<= shift;
    return true;
}

bool parse_pid(const char *text, pid_t *pid, GError **error)
{
    uint64_t number = (uint64_t)*pid;
    if (!parse_count("pid", text, 1, INT_MAX, &number, NULL))
        return fail(error, "'%s' is not a process ID", text);
    *pid = (pid_t)number;
    return true;
}

bool parse_address(const char *text, uint64_t *address, GError **error)
{
    guint64 number;
    if (!text)
        return true;
    const char *digits = g_ascii_strncasecmp(text, "0x", 2) == 0 ? text + 2 : text;
    if (!g_ascii_string_to_unsigned(digits, HEXADECIMAL, 0, UINT64_MAX, &number, NULL))
        return fail(error, "'%s' is not an address; write it in hexadecimal, as in 0x7f31c0a40020", text);
    *address = number;
    return true;
}
