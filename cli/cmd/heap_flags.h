/* The operand and the flags of every command that reads a HEAP. */
#pragma once

#include "cli/cmd/command.h"
#include "cli/target/target.h"

typedef struct heap_flags {
    struct target_source source;
    bool json;
    char **operands; /* those after HEAP */

    char **words;
    char *pid, *executable, *sysroot, *format;
} HeapFlags;

/* Parses "HEAP" or "--pid PID", `more_operands` after it, --exe, --sysroot, --format and the command's
 * `own_flags`, which may be NULL.  As in: g_auto(HeapFlags) flags = {0}; */
bool heap_flags_parse(struct heap_flags *flags, const struct command *command, char **argv,
                      const GOptionEntry *own_flags, unsigned more_operands, GError **error);

/* The same for a command that has no --format, or one of its own. */
bool heap_flags_parse_source(struct heap_flags *flags, const struct command *command, char **argv,
                             const GOptionEntry *own_flags, unsigned more_operands, GError **error);

void heap_flags_clear(struct heap_flags *flags);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(HeapFlags, heap_flags_clear)

bool parse_pid(const char *text, pid_t *pid, GError **error);

/* Hexadecimal, with or without "0x". */
bool parse_address(const char *text, uint64_t *address, GError **error);
