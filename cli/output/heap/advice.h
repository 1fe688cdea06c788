/* The end of a text answer: the command that a person would want next, ready to paste. */
#pragma once

#include "cli/target/target.h"

#include <stdio.h>

/* "heapward COMMAND HEAP ARGUMENTS", for g_free.  `arguments` need no quoting, and may be empty. */
char *advice_command(const struct target_source *source, const char *command, const char *arguments);

/* An empty line, `purpose` and a colon, and that command. */
void print_advice(FILE *out, const struct target_source *source, const char *purpose, const char *command,
                  const char *arguments_format, ...) G_GNUC_PRINTF(5, 6);
