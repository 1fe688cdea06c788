#include "cli/cmd/heap_flags.h"

#include <limits.h>

enum { DECIMAL = 10, HEXADECIMAL = 16 };

bool parse_pid(const char *text, pid_t *pid, GError **error)
{
    guint64 number;
    if (!g_ascii_string_to_unsigned(text, DECIMAL, 1, INT_MAX, &number, NULL))
        return fail(error, "'%s' is not a process ID", text);
    *pid = (pid_t)number;
    return true;
}

bool parse_address(const char *text, uint64_t *address, GError **error)
{
    const char *digits = g_ascii_strncasecmp(text, "0x", 2) == 0 ? text + 2 : text;
    return g_ascii_string_to_unsigned(digits, HEXADECIMAL, 0, UINT64_MAX, address, NULL) ||
           fail(error, "'%s' is not an address; write it in hexadecimal, as in 0x7f31c0a40020", text);
}

static bool parse(struct heap_flags *flags, const struct command *command, char **argv,
                  const GOptionEntry *format_flag, const GOptionEntry *own_flags, unsigned more_operands,
                  GError **error)
{
    const GOptionEntry source_flags[] = {
        {"pid", 'p', 0, G_OPTION_ARG_STRING, &flags->pid, "Read a running process in place of a core", "PID"},
        {"exe", 0, 0, G_OPTION_ARG_FILENAME, &flags->executable, "Where the program is now", "FILE"},
        {"sysroot", 0, 0, G_OPTION_ARG_FILENAME, &flags->sysroot, "Where its libraries are now", "DIR"},
        {0},
    };
    static const GOptionEntry none[] = {{0}};
    const GOptionEntry *tables[] = {own_flags ? own_flags : none, source_flags, format_flag, NULL};
    flags->words = command_parse(command, argv, tables, more_operands, more_operands + 1, error);
    if (!flags->words)
        return false;

    bool has_core = g_strv_length(flags->words) > more_operands;
    if (has_core && flags->pid)
        return fail(error, "give a core file or --pid, not both");
    if (!has_core && !flags->pid)
        return fail(error, "expected %s, where HEAP is a core file or --pid PID; see 'heapward %s --help'",
                    command->operands, command->name);
    flags->source.core = has_core ? flags->words[0] : NULL;
    flags->source.executable = flags->executable;
    flags->source.sysroot = flags->sysroot;
    flags->operands = flags->words + has_core;
    return has_core || parse_pid(flags->pid, &flags->source.pid, error);
}

bool heap_flags_parse_source(struct heap_flags *flags, const struct command *command, char **argv,
                             const GOptionEntry *own_flags, unsigned more_operands, GError **error)
{
    return parse(flags, command, argv, NULL, own_flags, more_operands, error);
}

bool heap_flags_parse(struct heap_flags *flags, const struct command *command, char **argv,
                      const GOptionEntry *own_flags, unsigned more_operands, GError **error)
{
    const GOptionEntry format_flag[] = {
        {"format", 0, 0, G_OPTION_ARG_STRING, &flags->format, "text (the default) or json", "FORMAT"},
        {0},
    };
    if (!parse(flags, command, argv, format_flag, own_flags, more_operands, error))
        return false;
    flags->json = g_strcmp0(flags->format, "json") == 0;
    return !flags->format || flags->json || g_str_equal(flags->format, "text") ||
           fail(error, "unknown format '%s'; use text or json", flags->format);
}

void heap_flags_clear(struct heap_flags *flags)
{
    g_strfreev(flags->words);
    g_free(flags->pid);
    g_free(flags->executable);
    g_free(flags->sysroot);
    g_free(flags->format);
}
