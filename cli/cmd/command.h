/* What every command shares: its description, the parsing of its flags, and how it reports an error. */
#pragma once

#include "cli/base/error.h"

enum {
    STATUS_OK = 0,
    STATUS_FINDINGS = 1,
    STATUS_ERROR = 2,         /* a wrong call or unreadable input */
    STATUS_OWN_FAILURE = 125, /* the same, for a command that passes on another program's status */
};

struct invocation;

struct command {
    const char *name;
    const char *operands; /* as in "HEAP ADDRESS" */
    const char *summary;  /* one line, for the list of commands */
    const char *examples; /* shown by --help */
    bool wraps_program;   /* flags end at the first operand, and errors exit with STATUS_OWN_FAILURE */

    /* Returns the status to exit with, which counts only if it sets no error. */
    int (*run)(struct invocation *invocation, GError **error);
};

/* One call of a command.  It owns the operands, and the strings that the flags were given. */
struct invocation {
    const struct command *command;
    char **argv; /* from the command's name on */
    char **operands;
    GPtrArray *texts, *lists;
};

/* Runs the command, prints its error if it has one, and returns the status to exit with. */
int command_invoke(const struct command *command, char **argv);

/* Parses the flags in `tables` (a NULL-terminated list), whose strings start as NULL, and answers --help.
 * There must be `least` to `most` operands. */
bool command_parse(struct invocation *invocation, const GOptionEntry *const *tables, unsigned least,
                   unsigned most, GError **error);

/* One line on standard error, after the command's name. */
void command_warn(const struct command *command, const char *format, ...) G_GNUC_PRINTF(2, 3);
