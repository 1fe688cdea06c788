#include "cli/model/hunt_command.h"

#include "cli/base/shell.h"

#include <errno.h>

void findings_offer_hunt(GPtrArray *findings, const char *variables, const char *flags, const char *command)
{
    /* As the user named it, since it may not be in PATH. */
    g_autofree char *heapward = shell_quote(program_invocation_name);
    g_autofree char *line = g_strdup_printf("%s%s%s run --hunt%s -- %s", variables, *variables ? " " : "",
                                            heapward, flags, command);
    for (unsigned i = 0; i < findings->len; i++) {
        struct resolved_finding *finding = findings->pdata[i];
        if (finding_hunt(&finding->facts, &(struct hunt){0}) && finding->failed_at.count == 0)
            finding->hunt_command = g_intern_string(line);
    }
}
