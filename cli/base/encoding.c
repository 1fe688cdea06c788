#include "cli/base/encoding.h"

#include <string.h>

#define UTF8_MARK "\xef\xbb\xbf"

static bool starts_with(const char *bytes, size_t size, const char *mark)
{
    return size >= strlen(mark) && memcmp(bytes, mark, strlen(mark)) == 0;
}

bool encoding_is_wide(const char *bytes, size_t size)
{
    return starts_with(bytes, size, "\xff\xfe") || starts_with(bytes, size, "\xfe\xff");
}

char *encoding_decode(const char *bytes, size_t size, GError **error)
{
    g_autofree char *converted = NULL;
    if (encoding_is_wide(bytes, size)) {
        converted = g_convert(bytes, (gssize)size, "UTF-8", "UTF-16", NULL, &size, NULL);
        bytes = converted;
    }
    if (size > 0 && (!bytes || memchr(bytes, '\0', size))) {
        fail(error, "this is not text; save it as UTF-8");
        return NULL;
    }
    size_t mark = bytes && starts_with(bytes, size, UTF8_MARK) ? strlen(UTF8_MARK) : 0;
    return size > 0 ? g_strndup(bytes + mark, size - mark) : g_strdup("");
}
