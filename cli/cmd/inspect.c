#include "cli/cmd/inspect.h"

int inspect_heap(const struct command *command, char **argv, const char *help_for_all,
                 heap_inspector *inspector)
{
    gboolean everything = FALSE;
    const GOptionEntry own_flags[] = {{"all", 'a', 0, G_OPTION_ARG_NONE, &everything, help_for_all, NULL},
                                      {0}};
    g_autoptr(GError) error = NULL;
    g_auto(HeapFlags) flags = {0};
    if (!heap_flags_parse(&flags, command, argv, own_flags, 0, &error))
        return command_failed(command, error);
    g_autoptr(Target) target = target_open(&flags.source, &error);
    g_autoptr(Heap) heap = target ? heap_read(target, HEAP_FINDINGS, &error) : NULL;
    return heap ? inspector(&flags, heap, everything) : command_failed(command, error);
}
