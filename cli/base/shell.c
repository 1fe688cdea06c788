#include "cli/base/shell.h"

#include "cli/base/printable.h"

#include <glib.h>
#include <string.h>

#define BARE_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "%+,-./:=@_"

char *shell_quote(const char *word)
{
    if (*word && word[strspn(word, BARE_CHARACTERS)] == '\0')
        return g_strdup(word);
    g_autofree char *shown = printable(word);
    if (strcmp(shown, word) == 0)
        return g_shell_quote(word);

    g_autofree char *escaped = g_strescape(word, NULL);
    GString *quoted = g_string_new(escaped);
    g_string_replace(quoted, "'", "\\'", 0);
    g_string_prepend(quoted, "$'");
    g_string_append_c(quoted, '\'');
    return g_string_free(quoted, FALSE);
}

char *shell_join(const char *const *words)
{
    GString *line = g_string_new(NULL);
    for (; *words; words++) {
        g_autofree char *quoted = shell_quote(*words);
        g_string_append_printf(line, "%s%s", line->len ? " " : "", quoted);
    }
    return g_string_free(line, FALSE);
}

char *shell_join_packed(const char *words, size_t size)
{
    g_autoptr(GPtrArray) list = g_ptr_array_new_with_free_func(g_free);
    for (size_t at = 0, length; at < size; at += length + 1) {
        length = strnlen(words + at, size - at);
        g_ptr_array_add(list, g_strndup(words + at, length));
    }
    g_ptr_array_add(list, NULL);
    return shell_join((const char *const *)list->pdata);
}
