/* What every command shares: its description, the parsing of its flags, and how it reports an error. */
#pragma once

#include "cli/base/error.h"

enum {
    STATUS_OK = 0,
    STATUS_FINDINGS = 1,
    STATUS_ERROR = 2,         /* a wrong call or unreadable input */
    STATUS_OWN_FAILURE = 125, /* the same, for a command that passes on another program's status */
};

struct command {
    const char *name;
    const char *operands; /* as in "HEAP ADDRESS" */
    const char *summary;  /* one line, for the list of commands */
    const char *examples; /* shown by --help */
    bool wraps_program;   /* flags end at the first operand, and errors exit with STATUS_OWN_FAILURE */
    int (*run)(const struct command *command, int argc, char **argv);
};

/* Parses the flags in `tables` (a NULL-terminated list), and answers --help.  `argv[0]` is the command's
 * name.  Returns the operands, to be freed with g_strfreev, if there are `least` to `most` of them. */
char **command_parse(const struct command *command, char **argv, const GOptionEntry *const *tables,
                     unsigned least, unsigned most, GError **error);

/* Prints the error, and returns the status to exit with. */
int command_failed(const struct command *command, const GError *error);
