/* The flags that several commands have, and the parsing of their values.  Each parser leaves its result as
 * it is if `text` is NULL, which means that the flag was not given. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "cli/cmd/command.h"

/* Entries for a table of flags.  Each takes the address of a string, or for wrappers of a list of them. */
#define FLAG(name, letter, type, value, help, operand)             \
    {                                                              \
        name, letter, 0, G_OPTION_ARG_##type, value, help, operand \
    }
#define EXE_FLAG(path) FLAG("exe", 0, FILENAME, path, "Where the program is now", "FILE")
#define SYSROOT_FLAG(path) FLAG("sysroot", 0, FILENAME, path, "Where its libraries are now", "DIR")
#define PROCESS_FLAG(text) FLAG("process", 0, FILENAME, text, "Only this process of a trace", "PID[.N]|NAME")
#define LIMIT_FLAG(text) FLAG("limit", 'n', STRING, text, "Show at most N rows; 0 shows all", "N")
#define FORMAT_FLAG(text, others) FLAG("format", 0, STRING, text, "text (the default)" others, "FORMAT")
#define WRAPPER_FLAG(patterns) \
    FLAG("wrapper", 0, FILENAME_ARRAY, patterns, "Blame the callers of this function", "NAME")

/* A command offers these from the first on, as far as it can. */
enum format { FORMAT_TEXT, FORMAT_JSON, FORMAT_FOLDED, FORMAT_PPROF, FORMAT_MTRACE };

bool parse_format(const char *text, enum format last, enum format *format, GError **error);

/* One of `count` names.  `what` they are is for the message. */
bool parse_choice(const char *what, const char *text, const char *const *names, unsigned count,
                  unsigned *index, GError **error);

bool parse_count(const char *flag, const char *text, uint64_t least, uint64_t most, uint64_t *count,
                 GError **error);
bool parse_limit(const char *text, size_t *limit, GError **error);
/* In bytes, or with K, M or G. */
bool parse_size(const char *flag, const char *text, uint64_t *size, GError **error);
bool parse_pid(const char *text, pid_t *pid, GError **error);
/* Hexadecimal, with or without "0x". */
bool parse_address(const char *text, uint64_t *address, GError **error);
