/* The suppressions of a run, matched against findings that have symbols. */
#pragma once

#include "cli/base/error.h"
#include "cli/model/finding.h"
#include "libmcheck/format/suppression.h"

#define FINGERPRINT_PREFIX "fingerprint="

/* The strings are interned. */
struct suppression {
    const char *file;
    struct suppression_rule rule;
    const char *fingerprint; /* what the pattern gives, if it is of that form */
    bool used;
};

/* An empty list of struct suppression. */
GArray *suppressions_new(void);

/* Both add to the list.  An error names the file and the line. */
bool suppressions_load(GArray *list, const char *path, GError **error);
bool suppressions_parse(GArray *list, const char *name, const char *bytes, size_t size, GError **error);

/* The file that MCHECK_OPTIONS names as `suppressions`, for g_free, or NULL. */
char *suppressions_from_environment(void);

/* Whether a line covers the finding; all that do are marked as used.  Fingerprints count only for a finding
 * that has been given its final one. */
bool suppressions_cover(GArray *list, const struct resolved_finding *finding);
