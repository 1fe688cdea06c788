#include "cli/base/printable.h"

#include <glib.h>
#include <stdbool.h>

static bool is_harmless(gunichar character)
{
    switch (g_unichar_type(character)) {
    case G_UNICODE_CONTROL:
    case G_UNICODE_FORMAT:
    case G_UNICODE_LINE_SEPARATOR:
    case G_UNICODE_PARAGRAPH_SEPARATOR:
    case G_UNICODE_UNASSIGNED:
        return false;
    default:
        return true;
    }
}

char *printable(const char *text)
{
    GString *shown = g_string_new(NULL);
    while (*text) {
        gunichar character = g_utf8_get_char_validated(text, -1);
        if (g_unichar_validate(character) && is_harmless(character)) {
            g_string_append_unichar(shown, character);
            text = g_utf8_next_char(text);
        } else {
            g_string_append_printf(shown, "\\x%02x", (unsigned char)*text++);
        }
    }
    return g_string_free(shown, FALSE);
}

char *printable_hex(const uint8_t *bytes, size_t size)
{
    GString *hex = g_string_new(NULL);
    for (size_t i = 0; i < size; i++)
        g_string_append_printf(hex, "%02x", bytes[i]);
    return g_string_free(hex, FALSE);
}

char *printable_ascii(const uint8_t *bytes, size_t size)
{
    char *text = g_malloc0(size + 1);
    for (size_t i = 0; i < size; i++)
        text[i] = (char)(g_ascii_isprint(bytes[i]) ? bytes[i] : '.');
    return text;
}
