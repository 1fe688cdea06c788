/* Checks of the allocator's own books, against each other and against the shadow copy. */
#pragma once

#include "libmcheck/format/finding.h"
#include "libmcheck/rt/base.h"

/* The verifier must find nothing.  Other threads may be using the heap. */
void audit_verifier(void);

/* The heap's live blocks must be the shadow's, and every counter what a walk makes it.  `may_strand` allows
 * for free slots that never return to use.  No other thread may be using the heap. */
void audit_books(bool may_strand);

/* Containment.  Each finding starts a new era.  If it has marked an arena, a request that begins in that era
 * or later must get nothing from the arena. */
void audit_note_finding(const struct finding *finding);
unsigned audit_era(void);
void audit_require_healthy(const void *block, unsigned era);
void audit_forget_findings(void);
