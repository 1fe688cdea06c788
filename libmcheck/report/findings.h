/* The table of findings.  One bug is one entry, however often it recurs.  The first MAX_FINDINGS that are not
 * suppressed lie in the root record, where a core has them.  Entries are never removed. */
#pragma once

#include "libmcheck/format/finding.h"
#include "libmcheck/rt/base.h"
#include "libmcheck/rt/os/signals.h"

enum entry_state { ENTRY_SILENT, ENTRY_PRINTED, ENTRY_JOURNALED };

struct finding_entry {
    struct finding *finding; /* changes under the table's lock: see findings_read */
    uint64_t hash;
    struct finding_entry *next_in_bucket, *next;
    bool is_suppressed;

    /* The rest are report.c's. */
    uint8_t state;          /* enum entry_state */
    unsigned report_number; /* in the log */
    uint64_t logged_count;  /* the last that the log has */
    struct finding_entry *next_in_batch;
};

/* Enters a finding, or counts it in the entry that it repeats.  NULL if it is new and there is no room, which
 * if it `may_overflow` the root record means no memory.  It may be called under the heap's locks. */
struct finding_entry *findings_enter(const struct finding *finding, bool is_suppressed, bool may_overflow,
                                     bool *is_new);

/* Takes the table's lock where no bracket holds signals off: a handler might want it too, or jump away. */
signal_mask findings_hold(void);
void findings_release(signal_mask mask);

/* The entry after `entry`, or after NULL the first.  NULL after the last. */
struct finding_entry *findings_next(const struct finding_entry *entry);

void findings_read(const struct finding_entry *entry, struct finding *finding);

/* Notes in an entry that it has made an arena corrupt. */
void findings_note_arena(struct finding_entry *entry, unsigned arena);

/* In a forked child: its parent's findings are not its own. */
void findings_forget(void);
