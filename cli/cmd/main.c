/* Chooses the command. */
#include "config.h"

#include "cli/cmd/command.h"

#include <stdio.h>
#include <string.h>

extern const struct command command_run, command_symbolize, command_dump, command_verify, command_blocks,
    command_explain, command_top, command_leaks, command_why, command_diff, command_html, command_snapshot,
    command_trace, command_profile, command_replay;

static const struct command *const commands[] = {
    NULL,
};

int main(int argc, char **argv)
{
    for (const struct command *const *command = commands; *command; command++)
        if (argc > 1 && strcmp((*command)->name, argv[1]) == 0)
            return (*command)->run(*command, argc - 1, argv + 1);
    fprintf(stderr, "usage: heapward COMMAND [ARGUMENT...]\n");
    return STATUS_ERROR;
}
