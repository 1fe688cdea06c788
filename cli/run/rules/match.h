/* Which rules cover a finding.  Each function marks those that do as used. */
#pragma once

#include "cli/model/finding.h"
#include "cli/run/rules/rules.h"

/* Of the rules that apply.  The functions below need it in `suppressions->index`. */
struct rule_index *rule_index_new(struct suppressions *suppressions);
void rule_index_free(struct rule_index *index);

/* Whether a pattern, or one of Valgrind's entries, covers the finding. */
bool match_patterns(struct suppressions *suppressions, const struct resolved_finding *finding);

/* Only some blocks have a guard page, so a bad write may be caught in the act in one run and found later in
 * the next.  For a caught one this is the identity that it would have if found later; for any other finding,
 * NULLs. */
struct identity identity_of_damage(const struct resolved_finding *finding);

/* These two set `baseline_line` in the findings that a fingerprint covers.  The first takes findings that are
 * not yet merged, and tries the fingerprints of version 1; the second takes merged ones. */
void match_first_fingerprints(struct suppressions *suppressions, const GPtrArray *findings);
void match_fingerprints(struct suppressions *suppressions, const GPtrArray *findings);
