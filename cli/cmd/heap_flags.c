#include "cli/cmd/heap_flags.h"

static bool parse(struct heap_flags *flags, struct invocation *invocation, const GOptionEntry *own_flags,
                  const GOptionEntry *format_flag, unsigned more_operands, GError **error)
{
    *flags = (struct heap_flags){0};
    const char *pid = NULL;
    const GOptionEntry source_flags[] = {
        {"pid", 'p', 0, G_OPTION_ARG_STRING, &pid, "Read a running process in place of a core", "PID"},
        EXE_FLAG(&flags->source.executable),
        SYSROOT_FLAG(&flags->source.sysroot),
        {0},
    };
    const GOptionEntry *tables[] = {own_flags, source_flags, format_flag, NULL};
    if (!command_parse(invocation, tables, more_operands, more_operands + 1, error))
        return false;

    bool has_core = g_strv_length(invocation->operands) > more_operands;
    flags->source.core = has_core ? invocation->operands[0] : NULL;
    flags->operands = invocation->operands + has_core;
    if (has_core && pid)
        return fail(error, "give a core file or --pid, not both");
    if (!has_core && !pid)
        return fail(error, "expected %s, where HEAP is a core file or --pid PID; see 'heapward %s --help'",
                    invocation->command->operands, invocation->command->name);
    return parse_pid(pid, &flags->source.pid, error);
}

bool heap_flags_parse_source(struct heap_flags *flags, struct invocation *invocation,
                             const GOptionEntry *own_flags, GError **error)
{
    return parse(flags, invocation, own_flags, NULL, 0, error);
}

bool heap_flags_parse(struct heap_flags *flags, struct invocation *invocation, const GOptionEntry *own_flags,
                      unsigned more_operands, GError **error)
{
    const char *text = NULL;
    enum format format = FORMAT_TEXT;
    const GOptionEntry format_flag[] = {FORMAT_FLAG(&text, " or json"), {0}};
    bool parsed = parse(flags, invocation, own_flags, format_flag, more_operands, error) &&
                  parse_format(text, FORMAT_JSON, &format, error);
    flags->json = format == FORMAT_JSON;
    return parsed;
}
