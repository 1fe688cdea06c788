#include "cli/cmd/command.h"

#include "cli/output/terminal.h"

#include <string.h>

/* GLib leaves the first "--" in place when an operand after it starts with a dash. */
static void drop_separator(char **words, bool only_if_first)
{
    for (char **word = words; *word; word++) {
        if (strcmp(*word, "--") == 0) {
            g_free(*word);
            memmove(word, word + 1, g_strv_length(word) * sizeof *word);
            return;
        }
        if (only_if_first)
            return;
    }
}

char **command_parse(const struct command *command, char **argv, const GOptionEntry *const *tables,
                     unsigned least, unsigned most, GError **error)
{
    g_autofree char *program = g_strconcat("heapward ", command->name, NULL);
    g_autofree char *examples = g_strconcat("Examples:\n", command->examples, NULL);
    g_set_prgname(program);

    g_autoptr(GOptionContext) context = g_option_context_new(command->operands);
    g_option_context_set_summary(context, command->summary);
    g_option_context_set_description(context, examples);
    g_option_context_set_strict_posix(context, command->wraps_program);
    for (; *tables; tables++)
        g_option_context_add_main_entries(context, *tables, NULL);

    g_auto(GStrv) words = g_strdupv(argv);
    g_autoptr(GError) cause = NULL;
    if (!g_option_context_parse_strv(context, &words, &cause)) {
        fail(error, "%s; see '%s --help'", cause->message, program);
        return NULL;
    }
    drop_separator(words + 1, command->wraps_program);
    unsigned count = g_strv_length(words + 1);
    if (count < least || count > most) {
        fail(error, "expected %s; see '%s --help'", command->operands, program);
        return NULL;
    }
    return g_strdupv(words + 1);
}

int command_failed(const struct command *command, const GError *error)
{
    print_line(stderr, "heapward %s: %s", command->name, error->message);
    return command->wraps_program ? STATUS_OWN_FAILURE : STATUS_ERROR;
}
