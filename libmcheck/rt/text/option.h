/* Parses `name=value` pairs into a struct, by a table.  Pairs are separated by `:`, `,` or white space, and
 * a value may be in single or double quotes.  A later pair overrides an earlier one. */
#pragma once

#include "libmcheck/rt/text/text.h"

enum option_type {
    OPTION_NUMBER, /* a uint64_t from `least` to `most`, in decimal or with 0x */
    OPTION_FLAG,   /* a uint64_t: 0, 1, false, true, no, yes, off or on */
    OPTION_CHOICE, /* a uint64_t: the index of a word in `choices` */
    OPTION_TEXT,   /* a char array of `most` bytes */
};

/* A table gives this as the default of a number, flag or choice whose value others decide. */
#define OPTION_UNSET UINT64_MAX

struct option_spec {
    const char *name;
    enum option_type type;
    size_t offset; /* of the value in the struct */
    uint64_t least, most;
    const char *const *choices; /* ends with NULL */
    const char *help;
};

struct option_table {
    const struct option_spec *specs;
    size_t count;
};

/* Stops at the first bad pair, and describes it in `error` (no newline), naming the nearest valid choice. */
bool options_parse(const struct option_table *table, const char *input, void *values, struct text *error);

/* Lists every option with its value and its help. */
void options_print(const struct option_table *table, const void *values, struct text *text);

/* A whole number, in decimal or with 0x, that fills all `length` bytes. */
bool parse_number(const char *digits, size_t length, uint64_t *number);
