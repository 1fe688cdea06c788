/* The syntax of suppression files, as heapward-suppressions(5) describes it, for the library and the CLI
 * alike.  Any bytes may be given; nothing here allocates. */
#pragma once

#include "libmcheck/format/finding.h"
#include "libmcheck/rt/text/text.h"

#define SUPPRESSIONS_HEADING "# heapward suppressions, version "
enum { SUPPRESSIONS_VERSION = 2, SUPPRESSIONS_MAX_SIZE = 16 << 20 };

/* A rule's kind is an enum finding_kind, or one of these. */
enum {
    SUPPRESS_ANY = ALL_FINDING_KINDS,
    SUPPRESS_VALGRIND, /* the pattern is all the lines between the braces of one of Valgrind's entries */
};

struct suppression_rule {
    unsigned line;
    unsigned kind;
    char *pattern;
};

/* As a file spells it. */
const char *suppression_kind_name(unsigned kind);

typedef void suppression_visitor(const struct suppression_rule *rule, void *context);

/* Shows each rule to `visit`.  `text` has `size` bytes and a NUL, and is cut up to hold the patterns.  At a
 * bad line, writes its number, a colon and what is wrong to `error`, and returns false. */
bool suppression_parse(char *text, size_t size, suppression_visitor *visit, void *context,
                       struct text *error);

/* LeakSanitizer's patterns: part of `name`, with * for any run of characters, and ^ and $ as anchors. */
bool suppression_matches(const char *pattern, const char *name);

/* Also tries the path without its folders, which differ from one machine to the next. */
bool suppression_matches_path(const char *pattern, const char *path);
