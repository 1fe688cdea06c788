/* The operand and the flags of every command that reads a HEAP. */
#pragma once

#include "cli/cmd/flags.h"
#include "cli/target/target.h"

struct heap_flags {
    struct target_source source;
    bool json;
    char **operands; /* those after HEAP */
};

/* Parses "HEAP" or "--pid PID", `more_operands` after it, --exe, --sysroot, --format and the command's
 * `own_flags`. */
bool heap_flags_parse(struct heap_flags *flags, struct invocation *invocation, const GOptionEntry *own_flags,
                      unsigned more_operands, GError **error);

/* The same for a command that has no --format, or one of its own. */
bool heap_flags_parse_source(struct heap_flags *flags, struct invocation *invocation,
                             const GOptionEntry *own_flags, GError **error);
