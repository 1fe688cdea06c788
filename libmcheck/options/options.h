/* MCHECK_OPTIONS.  They are read once, inside the first allocation, and are read-only from then on, so that
 * no stray write can switch a check off. */
#pragma once

#include "libmcheck/pages/settings.h"
#include "libmcheck/rt/text/option.h"

#include <limits.h>

enum { LOG_TO_FILE = -1 };

struct options {
#define FLAG(name, ...) uint64_t name;
#define NUMBER FLAG
#define CHOICE FLAG
#define TEXT(name, bytes, help) char name[bytes];
#include "libmcheck/options/options.def"
#undef FLAG
#undef NUMBER
#undef CHOICE
#undef TEXT

    /* guard_site, taken apart: the option itself is cut short after the module. */
    uint64_t guard_site_offset;

    /* The descriptor that log_path names, or LOG_TO_FILE. */
    int log_stream;
};

extern HIDDEN const struct options *options;

/* Sets every option to its default. */
void options_reset(struct options *values);

/* Applies one more string of options.  False, with a description in `error`, if it is wrong. */
bool options_apply(struct options *values, const char *input, struct text *error);

/* Checks what the parser cannot, once all strings have been applied. */
bool options_finish(struct options *values, struct text *error);

/* `level` stands in where the options name none. */
struct settings options_to_settings(const struct options *values, enum level level);

/* Reads the program's defaults and then the environment into `options`.  A mistake there ends the process. */
void options_start(void);

/* For help=1. */
void options_describe(const struct settings *chosen, bool halts, struct text *text);

/* Ends the process with one line about its options. */
_Noreturn void options_refuse(struct text *error);

static inline uint64_t option_or(uint64_t value, uint64_t fallback)
{
    return value != OPTION_UNSET ? value : fallback;
}
