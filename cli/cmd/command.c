#include "cli/cmd/command.h"

#include "cli/base/child.h"
#include "cli/base/exhaustion.h"
#include "cli/base/overwrite.h"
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

static void own_values(struct invocation *invocation, const GOptionEntry *flag)
{
    for (; flag->long_name; flag++) {
        if (flag->arg == G_OPTION_ARG_STRING || flag->arg == G_OPTION_ARG_FILENAME)
            g_ptr_array_add(invocation->texts, *(char **)flag->arg_data);
        else if (flag->arg == G_OPTION_ARG_FILENAME_ARRAY)
            g_ptr_array_add(invocation->lists, *(char ***)flag->arg_data);
    }
}

static bool is_number(const char *operand)
{
    return operand[strspn(operand, "0123456789abcdefABCDEFxX")] == '\0' && g_ascii_isdigit(*operand);
}

/* Catches `heapward symbolize log >>log`.  An address or a PID is no input, though a file has its name. */
static bool check_standard_output(char *const *operands, GError **error)
{
    for (; *operands; operands++)
        if (!is_number(*operands) && !check_no_overwrite("-", *operands, error))
            return false;
    return true;
}

bool command_parse(struct invocation *invocation, const GOptionEntry *const *tables, unsigned least,
                   unsigned most, GError **error)
{
    const struct command *command = invocation->command;
    g_autofree char *program = g_strconcat("heapward ", command->name, NULL);
    g_autofree char *examples = g_strconcat("Examples:\n", command->examples, NULL);
    g_set_prgname(program);

    g_autoptr(GOptionContext) context = g_option_context_new(command->operands);
    g_option_context_set_summary(context, command->summary);
    g_option_context_set_description(context, examples);
    g_option_context_set_strict_posix(context, command->wraps_program);
    for (size_t i = 0; tables[i]; i++)
        g_option_context_add_main_entries(context, tables[i], NULL);

    char **words = g_strdupv(invocation->argv);
    g_autoptr(GError) cause = NULL;
    bool parsed = g_option_context_parse_strv(context, &words, &cause);
    g_ptr_array_add(invocation->lists, words);
    if (!parsed)
        return fail(error, "%s; see '%s --help'", cause->message, program);
    for (size_t i = 0; tables[i]; i++)
        own_values(invocation, tables[i]);

    invocation->operands = words + 1;
    drop_separator(invocation->operands, command->wraps_program);
    unsigned count = g_strv_length(invocation->operands);
    if (count < least || count > most)
        return fail(error, "expected %s; see '%s --help'", command->operands, program);
    return command->wraps_program || check_standard_output(invocation->operands, error);
}

void command_warn(const struct command *command, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    print_line(stderr, "heapward %s: %s", command->name, message);
}

int command_invoke(const struct command *command, char **argv)
{
    g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) lists = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    g_autoptr(GError) error = NULL;
    exhaustion_set_command(command->name, command->wraps_program ? STATUS_OWN_FAILURE : STATUS_ERROR);
    int status = command->run(&(struct invocation){command, argv, .texts = texts, .lists = lists}, &error);
    if (!error)
        return status;
    command_warn(command, "%s", error->message);
    return command->wraps_program ? child_failure_status(error) : STATUS_ERROR;
}
