/* Suppression files, as heapward-suppressions(5) describes them. */
#pragma once

#include "cli/base/error.h"
#include "cli/model/finding.h"

#define SUPPRESSIONS_HEADING "# heapward suppressions, version "
#define FINGERPRINT_PREFIX "fingerprint="
enum { SUPPRESSIONS_VERSION = 1, SUPPRESSIONS_MAX_SIZE = 16 << 20 };

/* The strings are interned. */
struct suppression {
    const char *file;
    unsigned line;
    const char *kind; /* as findings name it, or "*" */
    const char *pattern;
    const char *fingerprint; /* what `pattern` gives, if it is of that form */
    bool used;
};

/* An empty list of struct suppression. */
GArray *suppressions_new(void);

/* Both add to the list.  An error names the file and the line. */
bool suppressions_load(GArray *list, const char *path, GError **error);
bool suppressions_parse(GArray *list, const char *name, const char *bytes, size_t size, GError **error);

/* Whether a line covers the finding; all that do are marked as used.  Fingerprints count only for a finding
 * that has been given its final one. */
bool suppressions_cover(GArray *list, const struct resolved_finding *finding);

/* LeakSanitizer's patterns: part of `text`, with * for any run of characters, and ^ and $ as anchors. */
bool suppression_matches(const char *pattern, const char *text);
