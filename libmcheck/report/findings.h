/* The table of findings in the root record.  One bug is one entry, however often it recurs. */
#pragma once

#include "libmcheck/format/finding.h"
#include "libmcheck/rt/base.h"

enum novelty {
    FINDING_IS_NEW,
    FINDING_IS_REPEAT,
    FINDING_IS_DROPPED, /* it is new, but the table is full */
};

/* Enters a finding, or counts it in the entry that it repeats.  `*index` is that entry's, unless it was
 * dropped.  It may be called under the heap's locks. */
enum novelty findings_enter(const struct finding *finding, uint32_t *index);

/* Entries are never removed.  This copies one; false past the last. */
bool findings_get(uint32_t index, struct finding *finding);

/* Notes in an entry that it has made an arena corrupt. */
void findings_note_arena(uint32_t index, unsigned arena);

void findings_lock(void);
void findings_unlock(void);

/* In a forked child: its parent's findings are not its own. */
void findings_forget(void);
