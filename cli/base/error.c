#include "cli/base/error.h"

#include <errno.h>

G_GNUC_PRINTF(3, 0) static void set_error(GError **error, int number, const char *format, va_list arguments)
{
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    g_set_error(error, g_quark_from_static_string("heapward"), number, "%s%s%s", message, number ? ": " : "",
                number ? g_strerror(number) : "");
}

bool fail(GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    set_error(error, 0, format, arguments);
    va_end(arguments);
    return false;
}

bool fail_errno(GError **error, const char *format, ...)
{
    int number = errno;
    va_list arguments;
    va_start(arguments, format);
    set_error(error, number, format, arguments);
    va_end(arguments);
    return false;
}
