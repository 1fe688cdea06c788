/* The syntax of suppression files, as heapward-suppressions(5) describes it, for the library and the CLI
 * alike.  Any bytes may be given; nothing here allocates. */
#pragma once

#include "libmcheck/rt/text/text.h"

#define SUPPRESSIONS_HEADING "# heapward suppressions, version "
enum { SUPPRESSIONS_VERSION = 1, SUPPRESSIONS_MAX_SIZE = 16 << 20 };

/* Kinds that only `heapward run --fail-each` finds. */
#define CRASH_KIND "allocation-failure-crash"
#define HANG_KIND "allocation-failure-hang"

struct suppression_rule {
    unsigned line;
    const char *kind; /* as findings name it, or "*" */
    const char *pattern;
};

typedef void suppression_visitor(const struct suppression_rule *rule, void *context);

/* Shows each rule to `visit`.  `text` has `size` bytes and a NUL, and is cut up to hold the patterns.  At a
 * bad line, writes its number, a colon and what is wrong to `error`, and returns false. */
bool suppression_parse(char *text, size_t size, suppression_visitor *visit, void *context,
                       struct text *error);

bool suppression_has_kind(const struct suppression_rule *rule, const char *kind);

/* LeakSanitizer's patterns: part of `name`, with * for any run of characters, and ^ and $ as anchors. */
bool suppression_matches(const char *pattern, const char *name);

/* Also tries the path without its folders, which differ from one machine to the next. */
bool suppression_matches_path(const char *pattern, const char *path);
