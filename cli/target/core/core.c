#include "cli/target/core/core.h"

const char *core_keep(struct core *core, const char *text)
{
    return g_string_chunk_insert(core->strings, text);
}

void core_warn(struct core *core, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_ptr_array_add(core->warnings, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}
